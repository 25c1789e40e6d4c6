"""What Driveprint learns and decides, one class an app."""
