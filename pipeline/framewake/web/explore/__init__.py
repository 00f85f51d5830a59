"""The server behind `framewake explore`. The page itself is built from frontend/ into static/."""
