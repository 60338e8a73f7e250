//! Compiling with `scripts/hipcc`. Results are kept under `target/`, named by a hash of all that went in.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{ENGINES, Run, TARGETS, repository, target_folder};

#[derive(Clone, Debug)]
pub struct Build {
    source: PathBuf,
    targets: Vec<String>,
    flags: Vec<String>,
}

impl Build {
    /// A HIP or OpenCL C (`.cl`) source, named from `tests/`. It may include headers beside it and in `tests/include`.
    pub fn new(source: impl AsRef<Path>) -> Self {
        Self { source: repository().join("tests").join(source), targets: Vec::new(), flags: Vec::new() }
            .targets(TARGETS)
    }

    /// A source that the test generated. `name` gives its extension.
    pub fn generated(name: &str, text: &str) -> Self {
        Self::new(cached(name, text, |path| fs::write(path, text).unwrap()))
    }

    /// Replaces [`TARGETS`]. Each costs a compilation, and OpenCL C takes just one.
    pub fn targets(mut self, targets: &[&str]) -> Self {
        self.targets = targets.iter().map(|&target| target.to_owned()).collect();
        self
    }

    /// The major version of the headers and of the library linked against: 5, 6 (the default) or 7.
    pub fn hip(self, major: u32) -> Self {
        self.flags(&[&format!("--hip={major}")])
    }

    /// 19 (the default) or 22.
    pub fn clang(self, version: u32) -> Self {
        self.flags(&[&format!("--clang={version}")])
    }

    /// They follow `-O3 -std=c++17`, and so override them.
    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    pub fn program(&self) -> PathBuf {
        self.compile("", &[])
    }

    pub fn shared_library(&self) -> PathBuf {
        self.compile("so", &["-shared", "-fPIC"])
    }

    /// What `hipModuleLoad` takes: a bundle from HIP, a bare ELF file from OpenCL C.
    pub fn code_object(&self) -> PathBuf {
        self.compile("co", &["--genco"])
    }

    /// The program on each of its targets in each engine.
    pub fn runs(&self) -> impl Iterator<Item = Run> + use<> {
        let program = self.program();
        let runs = self.targets.iter().flat_map(|target| ENGINES.iter().map(move |engine| (target, engine)));
        runs.map(|(target, engine)| Run::new(&program).arch(target).engine(engine)).collect::<Vec<_>>().into_iter()
    }

    fn compile(&self, extension: &str, kind: &[&str]) -> PathBuf {
        let (hipcc, include) = (repository().join("scripts/hipcc"), repository().join("tests/include"));
        let mut inputs = vec![self.source.clone(), hipcc.clone()];
        inputs.extend(headers(self.source.parent().unwrap()).chain(headers(&include)));
        let read = |path: &PathBuf| fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let key = (inputs.iter().map(read).collect::<Vec<_>>(), &self.targets, &self.flags, kind);

        let name = Path::new(self.source.file_name().unwrap()).with_extension(extension);
        cached(name, key, |output| {
            let mut command = Command::new(&hipcc);
            if self.source.extension().is_none_or(|extension| extension != "cl") {
                command.arg("-std=c++17");
            }
            command.args(self.targets.iter().map(|target| format!("--offload-arch={target}")));
            command.arg("-I").arg(&include).arg(&self.source).args(kind).args(&self.flags).arg("-o").arg(output);
            let result = command.output().expect("hipcc starts");
            assert!(result.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&result.stderr));
        })
    }
}

fn headers(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "h" || extension == "hpp"))
}

/// The file `name` for `key`, which `make` writes once however many tests ask at the same time.
pub fn cached(name: impl AsRef<Path>, key: impl Hash, make: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (name.as_ref(), key).hash(&mut hasher);
    let all = std::env::var_os("TEST_COMPILED").map_or_else(|| target_folder().join("compiled"), PathBuf::from);
    let folder = all.join(format!("{:016x}", hasher.finish()));
    fs::create_dir_all(&folder).unwrap();
    let lock = fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let (unfinished, path) = (folder.join("unfinished"), folder.join(name));
    if !path.exists() {
        make(&unfinished);
        fs::rename(unfinished, &path).unwrap();
    }
    path
}
