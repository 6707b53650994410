"""What goes into an analysis and what comes out: clips, scenery, annotations, reports and errors."""
