"""A course whose exercises are minigrad's own functions, and its grader. Read it in this order:

_exercise.py    what an exercise is; _units/ lists them all
_source.py      cutting stubs and solutions from the source
_checks.py      deciding whether an answer is right; _marking.py runs them, and watches for borrowed answers
_answers.py     loading one function from a student's file, whatever state the rest is in
_finale.py      all of a student's functions in the engine at once
_sandbox.py     a process for each exercise, with limits

The rest is for teachers: _settings.py and _private.py read a course, _writing.py hands it out, _submissions.py and
_grading.py take it in, and _gradescope.py packs it up.
"""

from minigrad.course._exercise import CourseError
from minigrad.course._gradescope import gradescope
from minigrad.course._grading import Mark, Results, grade, gradebook
from minigrad.course._private import exercise
from minigrad.course._settings import exercises
from minigrad.course._writing import new

__all__ = ["CourseError", "Mark", "Results", "exercise", "exercises", "grade", "gradebook", "gradescope", "new"]
