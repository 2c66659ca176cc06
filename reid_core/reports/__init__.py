"""Self-contained HTML pages that show why matches succeed or fail."""
