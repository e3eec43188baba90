"""What a job has to say, as blocks that know no medium, and a renderer for each medium."""
