//! pip and uv build, install and edit a project through `gpumake.backend`.

use std::path::Path;

use assert_cmd::Command;

use crate::projects::*;
use crate::python_modules::{C_MODULE, LIST_MODULES};
use crate::support::{Cuda, Sandbox, gpumake, tools};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub(crate) const PYPROJECT: &str = r#"
[build-system]
requires = ["gpumake"]
build-backend = "gpumake.backend"

[project]
name = "My.Ops"
dynamic = ["version"]
readme = "README.md"
license-files = ["LICENSE"]
scripts.show = "ops:show"
"#;

impl Sandbox {
    /// Gives the project an empty environment, and the wheel of the gpumake under test.
    fn with_environment(self) -> Self {
        let script = Path::new(REPOSITORY).join("scripts/pack_wheel.py");
        ends_with(
            0,
            self.command("python3")
                .arg(script)
                .arg(gpumake())
                .arg("../wheels"),
        );
        self.output("uv", &["venv", "--quiet", "../env"]);
        self
    }

    /// A line for a shell, in which pip and uv use only the local wheels.
    fn front_end(&self, line: &str) -> Command {
        let folders = [self.path("../wheels"), tools().join("wheels")];
        let folders = folders.map(|folder| folder.display().to_string());
        let mut shell = self.command("sh");
        shell.args(["-ec", line]);
        shell.envs([("PIP_NO_INDEX", "1"), ("PIP_PYTHON", "../env/bin/python")]);
        shell.envs([("UV_OFFLINE", "1"), ("UV_PYTHON", "../env/bin/python")]);
        shell.envs([
            ("PIP_FIND_LINKS", folders.join(" ")),
            ("UV_FIND_LINKS", folders.join(",")),
        ]);
        shell
    }

    #[track_caller]
    pub(crate) fn shell(&self, line: &str) -> Printed {
        ends_with(0, &mut self.front_end(line))
    }

    /// Runs code in the environment, away from the project and with no compiler's settings.
    #[track_caller]
    fn python(&self, status: i32, code: &str) -> Printed {
        let mut python = self.command(self.path("../env/bin/python"));
        ends_with(status, python.current_dir("/").args(["-c", code]))
    }

    /// The names in the only wheel of `dist`, which is unpacked into `../unpacked`.
    pub(crate) fn unpack_wheel(&self) -> String {
        let list = "rm -rf ../unpacked; python3 -m zipfile -e dist/*.whl ../unpacked; \
            cd ../unpacked; find * -type f | LC_ALL=C sort";
        self.shell(list).stdout
    }
}

/// A package whose module loads a shared library of the project.
pub(crate) fn package() -> Sandbox {
    let manifest = "python.stable-abi = '3.9'\n\
        library = [{ name = 'value', kind = 'shared', sources = ['value.c'] }]\n\
        python-module = [{ name = 'ops._core', sources = ['core.c'], uses = ['value'] }]";
    let files = [
        ("pyproject.toml", PYPROJECT),
        ("README.md", "# Caf\u{e9}\n"),
        ("LICENSE", "terms"),
        (".gitignore", "\u{feff}*.log\r\n_version.py\r\n"),
        (".env", "TOKEN=secret"),
        ("core.c", C_MODULE),
        ("value.c", "int value(void) { return 1; }"),
        (
            "src/ops/__init__.py",
            "from ._core import VALUE\ndef show(): print(VALUE)",
        ),
        ("src/ops/_version.py", ""),
        ("src/ops/data/table.csv", ""),
        ("src/ops/data/run.log", ""),
        ("src/ops/__pycache__/old.pyc", ""),
        ("venv/pyvenv.cfg", ""),
        ("build/temp.linux-x86_64-cpython-311/core.o", ""),
        ("old-1-py3-none-any.whl", ""),
    ];
    project(manifest, &files).with_environment()
}

#[test]
fn the_example_installs_with_nvidias_wheel_and_a_second_install_compiles_nothing() {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0).with_environment();
    sandbox.copy(&Path::new(REPOSITORY).join("examples/python"), "");
    assert_has(
        &sandbox.shell("pip install -v .").stderr,
        "compile src/softmax.cu",
    );
    // With a GPU the call succeeds, and without one the runtime from NVIDIA's wheel says so.
    let code = "import softmax\ntry: softmax.softmax([1])\nexcept RuntimeError: pass\n\
        print(open('/proc/self/maps').read())";
    assert_has(
        &sandbox.python(0, code).stdout,
        "site-packages/nvidia/cu13/lib/libcudart.so.13",
    );

    // uv builds the wheel from the source distribution, in another folder and environment.
    let stderr = sandbox.shell("uv build").stderr;
    let compiles = Vec::from_iter(stderr.lines().filter(|line| line.contains("] compile ")));
    assert!(
        compiles.len() > 2 && compiles.iter().all(|it| it.ends_with("(cached)")),
        "{stderr}"
    );
    sandbox.shell("twine check --strict dist/*");
    sandbox.unpack_wheel();
    sandbox.assert_wheel_has_no_local_path();
    let metadata = sandbox.read_text("../unpacked/softmax-1.0.0.dist-info/METADATA");
    assert_has(&metadata, "Requires-Dist: nvidia-cuda-runtime");
    assert_has(&metadata, "Summary: The softmax function");

    sandbox.replace("pyproject.toml", ", \"dependencies\"]", "]");
    let stderr = ends_with(1, &mut sandbox.front_end("pip install .")).stderr;
    assert_has(
        &stderr,
        "`nvidia-cuda-runtime`, which the project does not list",
    );
}

#[test]
fn distributions_hold_the_projects_files_and_no_others() {
    let sandbox = package();
    let settings = "tool.gpumake = { include = ['src/ops/_version.py'], exclude = ['notes'] }";
    sandbox.write("pyproject.toml", format!("{settings}{PYPROJECT}"));
    sandbox.write("notes/a.txt", "");
    sandbox.ok("build");
    sandbox.shell("uv build && twine check --strict dist/*");
    let sources = sandbox
        .shell("tar -tf dist/my_ops-1.2.3.tar.gz | cut -d/ -f2- | xargs")
        .stdout;
    assert_eq!(
        sources,
        "PKG-INFO LICENSE README.md core.c gpumake.toml pyproject.toml src/ops/__init__.py \
         src/ops/_version.py src/ops/data/table.csv value.c\n"
    );
    let wheel = format!(
        "dist/my_ops-1.2.3-cp39-abi3-linux_{}.whl",
        std::env::consts::ARCH
    );
    let first = sandbox.read(&wheel);
    let names = sandbox
        .unpack_wheel()
        .replace("my_ops-1.2.3.dist-info", "INFO");
    assert_eq!(
        names.replace('\n', " "),
        "demo.libs/libvalue-demo.so.1 INFO/METADATA INFO/RECORD INFO/WHEEL INFO/entry_points.txt \
         INFO/licenses/LICENSE ops/__init__.py ops/_core.abi3.so ops/_version.py ops/data/table.csv "
    );
    sandbox.assert_wheel_has_no_local_path();

    sandbox.shell("uv build --wheel");
    assert!(
        sandbox.read(&wheel) == first,
        "the wheel depends on where it is built"
    );
    let run = "pip install dist/*.whl >&2; rm -r gpumake-out; ../env/bin/show";
    assert_eq!(sandbox.shell(run).stdout, "1\n");
}

#[test]
fn a_committed_file_is_distributed_though_a_rule_of_gits_names_it() {
    let sandbox = package();
    sandbox
        .shell("git init --quiet && git add --force src/ops/_version.py .env && uv build --sdist");
    let sources = sandbox.shell("tar -tf dist/*.tar.gz").stdout;
    assert_has(&sources, "src/ops/_version.py");
    assert_lacks(&sources, "run.log");
    assert_lacks(&sources, ".env");

    let wheel = "uv build --wheel -o out $FOLDER && python -m zipfile -l out/*.whl";
    for before in [
        "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1",
        "tar -xf dist/*.tar.gz && FOLDER=my_ops-1.2.3",
    ] {
        let files = sandbox.shell(&format!("{before} && {wheel}")).stdout;
        assert_has(&files, "ops/_version.py");
    }
    let without_history = sandbox.shell(&format!("rm -rf .git && {wheel}"));
    assert_has(
        &without_history.stderr,
        "_version.py: a .gitignore names it",
    );
}

#[test]
fn a_link_brings_in_no_file_that_would_be_left_out() {
    let sandbox = package();
    sandbox.write("../outside/private", "");
    sandbox.write("../committed", "");
    sandbox.shell(
        "git init --quiet .. && git add ../committed && cd src/ops && ln -s ../../.env to-hidden && \
         ln -s data/run.log to-ignored && ln -s ../../../outside to-outside && \
         ln -s ../../LICENSE to-own && ln -s ../../../committed to-committed",
    );
    let links = |line: &str| {
        let listing = sandbox.shell(line).stdout;
        let names = listing.lines().filter_map(|it| it.split_once("/to-"));
        Vec::from_iter(names.map(|(_, name)| name.to_owned()))
    };
    let sources = "uv build --sdist && tar -tf dist/*.tar.gz";
    assert_eq!(links(sources), ["committed", "own"]);
    let wheel = "uv build --wheel && python -m zipfile -l dist/*.whl | cut -d ' ' -f 1";
    assert_eq!(links(wheel), ["committed", "own"]);
    sandbox.shell("git add core.c && ln -s ../../core.c src/ops/to-excluded");
    let settings = "[tool.gpumake]\ninclude = ['src/ops/to-outside']\nexclude = ['core.c']";
    sandbox.write("pyproject.toml", format!("{PYPROJECT}{settings}"));
    assert_eq!(links(wheel), ["committed", "outside/private", "own"]);
}

#[test]
fn the_rules_in_gits_own_settings_hold_unless_they_ignore_the_whole_project() {
    let sandbox = package();
    sandbox.write("../rules", "*.csv\n");
    sandbox.shell("git init --quiet .. && git config core.excludesFile \"$PWD/../rules\"");
    let sources = || {
        sandbox
            .shell("uv build --sdist && tar -tf dist/*.tar.gz")
            .stdout
    };
    assert_lacks(&sources(), "table.csv");
    sandbox.write("../rules", "*\n");
    assert_has(&sources(), "table.csv");
}

#[test]
fn each_repository_within_the_project_has_its_own_rules() {
    let sandbox = package();
    for file in [
        "kept.log",
        "committed.tmp",
        "left.tmp",
        "private.key",
        "7.out",
    ] {
        sandbox.write(format!("inner/{file}"), "");
    }
    sandbox.write("inner/.gitignore", "*.tmp\n[[:digit:]].out\n");
    sandbox.shell(
        "git init --quiet && git init --quiet inner && git -C inner add --force committed.tmp && \
         echo '*.key' >inner/.git/info/exclude",
    );
    let list = "uv build --sdist && tar -tf dist/*.tar.gz | grep inner | cut -d/ -f3 | xargs";
    assert_eq!(sandbox.shell(list).stdout, "committed.tmp kept.log\n");
    let refused = sandbox.shell("rm -rf .git inner/.git && ! uv build --sdist");
    assert_has(&refused.stderr, "character class in `[[:digit:]].out`");
}

#[test]
fn a_source_distribution_lacks_no_file_that_a_glob_matches() {
    let sandbox = package();
    sandbox.write("parts/value.c", sandbox.read_text("value.c"));
    sandbox.write("parts/made.c", "int made;");
    sandbox.write("parts/.gitignore", "made.c");
    // This machine's build never expands the glob.
    let source = "'value.c', { path = 'parts/*.{c,${os}}', if = \"os == 'windows'\" }";
    sandbox.replace("gpumake.toml", "'value.c'", source);
    let stderr = sandbox.shell("! uv build --sdist").stderr;
    assert_has(&stderr, "parts/made.c, which a glob");
    for (key, count) in [("include", "1\n"), ("exclude", "0\n")] {
        let settings = format!("tool.gpumake.{key} = ['parts/made.c']");
        sandbox.write("pyproject.toml", format!("{settings}{PYPROJECT}"));
        let printed = sandbox.shell("uv build --sdist; tar -tf dist/*.gz | grep made | wc -l");
        assert_eq!(printed.stdout, count);
        assert_lacks(&printed.stderr, "made.c: a .gitignore");
    }
}

#[test]
fn exclude_takes_the_manifests_globs_and_overrides_include() {
    let sandbox = package();
    for file in [
        "src/ops/a.pem",
        "src/ops/b.key",
        ".config/c.pem",
        ".config/kept",
    ] {
        sandbox.write(file, "");
    }
    let settings = "tool.gpumake = { include = ['.config'], exclude = ['**/*.{pem,key}'] }";
    sandbox.write("pyproject.toml", format!("{settings}{PYPROJECT}"));
    let list = "uv build --sdist && tar -tf dist/*.gz | grep -E 'pem|key|config'";
    assert_eq!(sandbox.shell(list).stdout, "my_ops-1.2.3/.config/kept\n");

    sandbox.replace("pyproject.toml", "'**/*.{", "'*.{");
    let stderr = ends_with(1, &mut sandbox.front_end("uv build --wheel")).stderr;
    assert_has(&stderr, "may or may not mean src/ops/a.pem");
    sandbox.replace("pyproject.toml", "'*.{", "'./*.{");
    assert_has(&sandbox.shell(list).stdout, "src/ops/a.pem");
}

#[test]
fn committed_files_stay_where_a_build_has_run_among_them() {
    let sandbox = package();
    let list = "git init --quiet && git add src && touch src/ops/data/CMakeCache.txt && \
        uv build --sdist && tar -tf dist/*.gz | grep /data/";
    assert_eq!(
        sandbox.shell(list).stdout,
        "my_ops-1.2.3/src/ops/data/table.csv\n"
    );
}

#[test]
fn an_ignored_file_is_no_licence_and_an_ignored_package_is_refused() {
    let sandbox = package();
    sandbox.replace("pyproject.toml", "\"LICENSE\"", "\"LICENSE*\"");
    sandbox.write("LICENSE.log", "");
    let list = "uv build && tar -xOf dist/*.gz my_ops-1.2.3/PKG-INFO && tar -tf dist/*.gz";
    assert_lacks(&sandbox.shell(list).stdout, "LICENSE.log");
    sandbox.write(".gitignore", "ops/");
    let stderr = sandbox.shell("! uv build --wheel").stderr;
    assert_has(&stderr, "src/ops has no file to distribute");
}

#[test]
fn a_cache_inside_the_project_is_no_part_of_it() {
    let sandbox = package();
    sandbox.replace("gpumake.toml", "'value.c'", "'**/value.c'");
    sandbox.write("ci-cache/sources-v1/0123/value.c", "#error another's");
    let line = "export GPUMAKE_CACHE_DIR=$PWD/ci-cache; gpumake build >&2; \
        uv build --sdist; tar -tf dist/*.gz";
    assert_lacks(&sandbox.shell(line).stdout, "ci-cache");
}

#[test]
fn two_editable_packages_each_load_their_own_library_of_one_name() {
    let sandbox = package();
    sandbox.shell(
        "cp -r . ../second && cd ../second && mv src/ops src/more && sed -i s/1/2/ value.c && \
         sed -i -E 's/My.Ops|demo|\\bops\\b/more/' pyproject.toml gpumake.toml",
    );
    sandbox.shell("pip install -e . -e ../second");
    let printed = sandbox.python(0, "import ops, more; print(ops.VALUE, more.VALUE)");
    assert_eq!(printed.stdout, "1 2\n");
}

#[test]
fn an_editable_install_follows_edits_to_python_and_to_c() {
    let sandbox = package();
    sandbox.shell("pip install --config-settings profile=debug -e .");
    sandbox.shell("ls gpumake-out/editable-*/debug/python && ! ls gpumake-out/debug");
    let show = |status| sandbox.python(status, "import ops; ops.show()");
    show(0);
    let printed = show(0);
    assert_eq!(
        (printed.stdout.as_str(), printed.stderr.as_str()),
        ("1\n", "")
    );

    // A library that the rebuild had loaded would serve the module in place of its own copy.
    let libraries = "names = lambda: {it.split('/')[-1] for it in open('/proc/self/maps') if '/lib' in it}\n\
        before = names()\nimport ops\n\
        print([it for it in names() - before if it.startswith('lib') and 'demo' not in it])";
    assert_eq!(sandbox.python(0, libraries).stdout, "[]\n");

    sandbox.replace("src/ops/__init__.py", "print(VALUE)", "print(-VALUE)");
    sandbox.write("value.c", "int value(void) { return 2; }");
    assert_eq!(show(0).stdout, "-2\n");
    sandbox.write("value.c", "int value(void) { return typo; }");
    let stderr = show(1).stderr;
    assert_has(&stderr, "value.c:1:");
    assert_has(&stderr, "ImportError: gpumake cannot build");

    sandbox.shell("pip uninstall --yes my-ops");
    assert_has(&show(1).stderr, "No module named 'ops'");
}

#[test]
fn pkgutil_lists_the_same_modules_in_an_editable_install_as_in_a_wheel() {
    let sandbox = package();
    let module = |name| format!("[[python-module]]\nname = '{name}'\nsources = ['*.c']\n");
    let manifest = ["ops._core", "ops.bare._core", "_core"]
        .map(module)
        .concat();
    sandbox.write(
        "gpumake.toml",
        format!("project = {{ name = 'demo', version = '1.0' }}\n{manifest}"),
    );
    sandbox.shell("mv src/ops/_version.py src/ops/other.py");
    sandbox.write("src/ops/plain/ops/__init__.py", "");
    let list = format!(
        "{LIST_MODULES}import ops.bare, ops.other, ops.plain.ops\n\
         print([names(it.__path__) for it in (ops, ops.bare, ops.plain.ops)], '_core' in names(None).split())"
    );
    for install in ["pip install .", "pip install -e ."] {
        sandbox.shell(install);
        let listed = sandbox.python(0, &list).stdout;
        assert_eq!(listed, "['_core other', '_core', ''] True\n", "{install}");
    }
}

#[test]
fn a_mistake_in_the_settings_is_a_message() {
    let sandbox = package();
    let refused = |flags: &str, message| {
        let mut build = sandbox.front_end(&format!("! uv build {flags}"));
        let stderr = ends_with(0, &mut build).stderr;
        assert_has(&stderr, message);
        assert_lacks(&stderr, "Traceback");
    };
    refused("-C profle=debug", "unknown setting `profle`");
    for (text, message) in [
        (format!("{PYPROJECT}dependancies = []"), "dependancies"),
        (
            format!("{PYPROJECT}[tool.gpumake]\ninclude = ['absent']"),
            "`absent` in [tool.gpumake] matches no file",
        ),
        (
            PYPROJECT.replace("[\"version\"]", "['version', 'keywords']"),
            "dynamic field `keywords`",
        ),
    ] {
        sandbox.write("pyproject.toml", text);
        refused("", message);
    }
    sandbox.write("pyproject.toml", PYPROJECT);
    sandbox.write("../common/include/common.h", "");
    sandbox.manifest("dependencies.common.path = 'src/../../common'");
    refused("--sdist", "the folder `src/../../common` does not exist");
    sandbox.manifest(
        "dependencies.absent = { header = 'absent.h', optional = true }\n\
         python-module = [{ name = 'ops._core', sources = ['core.c'], uses = ['absent'] }]",
    );
    refused("--wheel", "ops._core: `absent` was not found");
}

#[test]
fn a_new_python_project_installs() {
    let sandbox = Sandbox::new().with_environment();
    sandbox.ok("init --python My-Ops");
    sandbox.shell("pip install -C archs=90 -C profile=debug ./My-Ops");
    let documentation = sandbox
        .python(0, "import my_ops; print(my_ops.saxpy.__doc__)")
        .stdout;
    assert_has(&documentation, "a * x + y");
}

#[test]
fn a_build_that_must_install_a_toolkit_asks_for_pip() {
    let sandbox = package();
    sandbox.shell("pip install gpumake");
    let ask = "../env/bin/python -c 'import gpumake.backend as b; print(b.get_requires_for_build_wheel())'";
    assert_eq!(sandbox.shell(ask).stdout, "[]\n");
    sandbox.write("k.cu", "");
    sandbox.replace("gpumake.toml", "['core.c']", "['core.c', 'k.cu']");
    sandbox.replace(
        "gpumake.toml",
        "python.stable",
        "cuda.toolkit = '13.99'\npython.stable",
    );
    assert_eq!(
        sandbox.shell(&format!("unset GPUMAKE_CUDA; {ask}")).stdout,
        "['pip']\n"
    );
}
