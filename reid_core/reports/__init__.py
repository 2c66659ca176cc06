"""What people read: self-contained HTML pages, and tables and figures for papers."""
