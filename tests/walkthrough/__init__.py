"""One whole conversation with the real daemon, against a stand-in GitHub and scripted agents."""
