"""Pages, sheets, filled rosters and the term."""
