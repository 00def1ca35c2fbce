"""What Ploomy adds to the models' minutes, measured against stand-ins for GitHub and the CLIs."""
