"""stocksync keeps what a marketplace offers equal to what the warehouse can ship."""
