"""Shows Ploomy's plans and runs in Plancia."""
