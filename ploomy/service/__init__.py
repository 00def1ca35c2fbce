"""Getting and staying up: App set-up, the doctor's checks, the login service."""
