"""The pages in real Chromium. Being a package lets its files share one service and one browser."""
