@echo off
rem On Windows: installs gabp into .venv with the pinned versions, and serves. Options are passed on.
setlocal
cd /d "%~dp0"
if not exist .venv\Scripts\python.exe py -3 -m venv .venv
if not exist .venv\Scripts\python.exe python -m venv .venv
if not exist .venv\Scripts\python.exe goto no_python
.venv\Scripts\python -c "import filecmp, sys; sys.exit(not filecmp.cmp('constraints.txt', '.venv/installed.txt'))" 2>nul
if not errorlevel 1 goto serve
.venv\Scripts\python -m pip install --disable-pip-version-check --constraint constraints.txt --editable .
if errorlevel 1 goto failed
.venv\Scripts\python -m gabp.learning.warming
copy /y constraints.txt .venv\installed.txt >nul

:serve
.venv\Scripts\python -m gabp serve %*
if errorlevel 1 goto failed
exit /b 0

:no_python
echo Install 64-bit Python 3.11 or later for x86-64, from python.org.
:failed
pause
exit /b 1
