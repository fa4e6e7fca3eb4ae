"""What a program runs in the user's interpreter. See client/interpreter/interpreter.h.

Arguments: MODULE PYTHON_PATH WORKING_DIR REQUEST PROGRAM [ARGUMENT]...
Any Python can parse this file, so that an old one is refused in plain words.
"""

import os
import sys

if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # this folder, whose modules must not hide the user's
    module, python_path, working_dir, request = sys.argv[1:5]
    command = sys.argv[5:]

    try:
        if sys.version_info < (3, 10):  # noqa: UP036
            raise ImportError("it is Python " + sys.version.split()[0])
        import importlib.util

        # By its path: the interpreter may have no fastrl, or another version of it.
        here = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
        spec = importlib.util.spec_from_file_location("fastrl", here + "/__init__.py")
        assert spec and spec.loader
        sys.modules["fastrl"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["fastrl"])
        from fastrl import _hosting

        _hosting.prepare(command, python_path, working_dir)
    except (ImportError, OSError) as error:
        os.environ["FASTRL_PYTHON_REFUSAL"] = "cannot use " + sys.executable + ": " + str(error)
        os.execv(command[0], command)
    _hosting.run(module, request)
