"""CAN: batches of frames, the one decoder of files and live data, and the log formats."""
