"""A stand-in for gsutil, which notes its calls in the project's `calls`."""


def install_gsutil(project, first=""):
    """It keeps gs://PATH at PATH in the folder that this returns, after running `first`."""
    store = project.base / "gs"
    store.mkdir()
    (project.bin / "gsutil").write_text(
        f'#!/bin/bash\necho "$*" >> {project.root}/calls\n{first}\ncase $* in\n'
        f'  "-q cp "*) cp "{store}/${{3#gs://}}" "$4" ;;\n'
        f'  "-m -q rsync -r "*) mkdir -p "{store}/${{6#gs://}}"; cp -r "$5/." "$_" ;;\n'
        "  *) exit 2 ;;\nesac\n"
    )
    (project.bin / "gsutil").chmod(0o755)
    return store
