"""The words of every comment that Ploomy posts."""
