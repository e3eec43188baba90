"""The local web app: a third front end over the jobs, for people who use no terminal."""
