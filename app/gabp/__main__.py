import sys

from gabp.cli import main

sys.exit(main())
