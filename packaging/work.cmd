@echo off
rem Works through the worktodo.txt beside this file, and starts again after a failure.
rem Status 75 means stopped and saved, and 2 a mistake in the settings.
cd /d "%~dp0"
:again
residuum.exe work %*
if %errorlevel%==0 exit /b 0
if %errorlevel%==75 exit /b 75
if %errorlevel%==2 (pause & exit /b 2)
timeout /t 120
goto again
