"""report.html, where a person reviews a set and decides its findings."""
