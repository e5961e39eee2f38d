"""The course in the app.

app.py holds the screens: home.py, and one for each page of a lesson. page_screen.py is what those share, and
story_screen.py and exercise_screen.py are the two kinds. What they show is written by the files named *_sheet.py.
"""
