"""What gabp says to people: messages as data, their Chinese, and numbers as people read them."""
