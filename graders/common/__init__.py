"""What two or more labs check alike."""
