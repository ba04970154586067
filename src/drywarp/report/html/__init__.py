"""One page that shows a run, and works offline."""
