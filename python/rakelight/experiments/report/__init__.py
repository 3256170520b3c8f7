"""Pictures and pages. Nothing here measures."""
