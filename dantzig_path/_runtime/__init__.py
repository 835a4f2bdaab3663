"""Progress, cancellation, parallel work and optional packages."""
