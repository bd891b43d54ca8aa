"""From the experiment file to checked cells, methods and tasks."""
