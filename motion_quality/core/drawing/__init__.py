"""Lines and plots that show a finding."""
