"""The functions behind the commands. Import them from `discotune.harness`."""
