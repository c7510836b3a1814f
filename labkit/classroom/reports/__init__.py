"""Pages, sheets and rosters."""
