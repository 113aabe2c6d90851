"""Points every install of the job's project at the job's own copy. Python runs this after the .pth files."""

import os
import sys

JOB = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
ENVS = os.path.realpath(os.path.join(JOB, "..", "..", "envs"))
WORK = os.path.realpath(os.path.join(JOB, "work"))


def is_inside(path, folder):
    return (os.path.realpath(path) + "/").startswith(folder + "/")


def entries(folder):
    try:
        return os.listdir(folder)
    except OSError:
        return []


def read(*path):
    try:
        with open(os.path.join(*path), "rb") as file:
            return file.read().decode("latin-1")
    except EnvironmentError:
        return ""


def normal(name):
    return name.lower().replace("-", "_").replace(".", "_")


def project_name(folder):
    for file, pattern in (
        ("pyproject.toml", r"(?ms)^\s*\[(?:project|tool\.poetry)\].*?^\s*name\s*=\s*[\"']([\w.-]+)"),
        ("setup.cfg", r"(?ms)^\[metadata\].*?^name\s*[=:]\s*([\w.-]+)"),
        ("setup.py", r"(?i)\bname\s*=\s*[\"']([\w.-]+)"),
    ):
        text = read(folder, file)
        found = text and __import__("re").search(pattern, text)
        if found:
            return normal(found.group(1))
    return None


def subfolders(folder):
    """Going by names alone, as each look costs time on a shared disk. A folder with many entries holds data."""
    names = [name for name in entries(folder) if "." not in name]
    return [os.path.join(folder, name) for name in names] if len(names) < 200 else []


def own_projects():
    """The projects in the job's folder, by name: at its top, just below, in a workspace, and above this process."""
    folders = [WORK] + subfolders(WORK)
    if "workspace]" in read(WORK, "pyproject.toml"):
        folders += [inner for folder in folders[1:] for inner in subfolders(folder)]
    folder = os.getcwd()
    while folder.startswith(WORK + "/"):
        folders.append(folder)
        folder = os.path.dirname(folder)
    projects = {}
    for folder in folders:
        name = project_name(folder)
        # A link leads to the cluster's own files.
        if name and is_inside(folder, WORK):
            projects.setdefault(name, folder)
    return projects


def own_copy(path, projects):
    """The job's counterpart of a path in another clone of the project, or else that path."""
    if not os.path.isabs(path) or is_inside(path, WORK) or "/site-packages" in path:
        return path
    clone = path = os.path.normpath(path)
    for _ in range(4):
        name = project_name(clone)
        if name in projects:
            return os.path.normpath(os.path.join(projects[name], os.path.relpath(path, clone)))
        if name:
            return path
        clone = os.path.dirname(clone)
    # A project whose name cannot be read is known by its packages.
    above, found, below = (path + "/").rpartition("/src/")
    theirs, ours = os.path.join(above, "src"), os.path.join(WORK, "src")
    if found and below.count("/") < 2:
        for package in set(entries(theirs)) & set(entries(ours)):
            if os.path.isfile(os.path.join(ours, package, "__init__.py")):
                return os.path.normpath(os.path.join(ours, below))
    return path


def plain_installs(site, projects):
    """The job's source folders for those of its projects that have been copied into this site-packages."""
    for entry in entries(site):
        name = normal(entry.split("-")[0])
        if entry.endswith(".dist-info") and name in projects:
            tops = set(line.split(",")[0].split("/")[0] for line in read(site, entry, "RECORD").splitlines())
            for layout in ("src", "python", "lib", "."):
                folder = os.path.normpath(os.path.join(projects[name], layout))
                if (tops - {"__pycache__"}) & set(entries(folder)):
                    yield folder
                    break


def redirect():
    projects = own_projects()
    standard = os.path.dirname(os.path.realpath(os.__file__))
    for index, path in enumerate(sys.path):
        own = path if is_inside(path, standard) else own_copy(path, projects)
        # What the snapshot lacks, such as an ignored build folder, stays where it is.
        if os.path.exists(own):
            sys.path[index] = own
    # setuptools maps an editable package's name to its folder.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            for package, path in list(module.MAPPING.items()):
                module.MAPPING[package] = own_copy(path, projects)
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = [own_copy(path, projects) for path in paths]
    for site in [path for path in sys.path if path.endswith("-packages") and not is_inside(path, ENVS)]:
        for folder in plain_installs(site, projects):
            sys.path.insert(sys.path.index(site), folder)


def import_folders():
    mapped = [getattr(module, "MAPPING", {}) for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
    return set(sys.path) | set(os.path.dirname(path) for mapping in mapped for path in mapping.values())


def is_hook(path):
    """This file's folder, or that of a job which has submitted this one."""
    return path.endswith("/python") and os.path.exists(os.path.join(path, "..", "python.sh"))


sys.path[:] = [path for path in sys.path if not is_hook(path)]
installed = import_folders()
redirect()
# For python.sh, which asks what would be lost without this file.
redirected = sorted(path for path in import_folders() - installed if is_inside(path, WORK))
if os.environ.get("SORTIE_LIST_REDIRECTED"):
    sys.stdout.write("".join("redirected " + path + "\n" for path in redirected))

# The environment may have a sitecustomize of its own, which this one hides.
this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    sys.modules["sitecustomize"] = this
    if "sitecustomize" not in str(error):
        raise
