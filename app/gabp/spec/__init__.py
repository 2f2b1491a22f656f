"""What a job is. Every default and bound stands here and nowhere else."""
