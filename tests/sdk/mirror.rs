//! A Debian archive on the loopback interface, with a key of its own and small packages under the names of AMD's.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use harness::Run;
use tempfile::{TempDir, tempdir};

const MAKE_KEY: &str = "sqop generate-key test >secret && sqop extract-cert <secret >keyring";

/// Arguments: the package's name, its version and its size in KiB. Its files are in the folder of that name.
const ADD_PACKAGE: &str = r#"
    mkdir -p $1/DEBIAN $1/usr/include
    seq 5000 >$1/usr/include/$1.h
    printf 'Package: %s\nVersion: %s\nInstalled-Size: %s\nArchitecture: all\nMaintainer: m\nDescription: d\n' "$@" >$1/DEBIAN/control
    dpkg-deb -Zxz -b $1 $1.deb
    { cat $1/DEBIAN/control; echo "Filename: $1.deb"; echo "Size: $(stat -c%s $1.deb)"
      echo "SHA256: $(sha256sum <$1.deb | cut -c-64)"; echo; } >>Packages
    index=main/binary-amd64/Packages.xz
    for suite in experimental sid forky; do
      mkdir -p dists/$suite/${index%/*}
      xz <Packages >dists/$suite/$index
      printf 'Suite: %s\nSHA256:\n %s %s %s\n' $suite $(sha256sum <dists/$suite/$index | cut -c-64) $(stat -c%s dists/$suite/$index) $index |
        sqop inline-sign --as clearsigned secret >dists/$suite/InRelease
    done"#;

#[derive(Default)]
pub struct Traffic {
    /// No byte of a package from this offset on is sent.
    pub cut_at: Option<usize>,
    /// The offset from which each request for a package has asked.
    pub requests: Vec<usize>,
}

pub struct Mirror {
    folder: TempDir,
    url: String,
    pub traffic: Arc<Mutex<Traffic>>,
}

impl Mirror {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mirror = Self { folder: tempdir().unwrap(), url, traffic: Arc::default() };
        mirror.shell(MAKE_KEY, &[]);
        let (folder, traffic) = (mirror.file(""), mirror.traffic.clone());
        thread::spawn(move || listener.incoming().for_each(|stream| serve(stream.unwrap(), &folder, &traffic)));
        mirror
    }

    pub fn with(self, package: &str, version: &str) -> Self {
        self.with_size(package, version, 100)
    }

    pub fn with_size(self, package: &str, version: &str, kibibytes: u64) -> Self {
        self.shell(ADD_PACKAGE, &[package, version, &kibibytes.to_string()]);
        self
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn serves(&self, run: Run) -> Run {
        let run = run.env("ROSEHIP_DEBIAN_MIRROR", &self.url).env("ROSEHIP_DEBIAN_KEYRING", self.file("keyring"));
        run.env("NO_PROXY", "127.0.0.1")
    }

    pub fn shell(&self, script: &str, arguments: &[&str]) {
        let output = Command::new("bash")
            .args(["-euc", script, "-"])
            .args(arguments)
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

fn serve(mut stream: TcpStream, folder: &Path, traffic: &Mutex<Traffic>) {
    let request: Vec<_> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = request[0].split(' ').nth(1).unwrap();
    let start = request
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
    let file = fs::read(folder.join(&path[1..]));
    let status = match (&file, start) {
        (Err(_), _) => "404 Not Found",
        (_, Some(_)) => "206 Partial Content",
        (_, None) => "200 OK",
    };
    let (bytes, start) = (file.unwrap_or_default(), start.unwrap_or(0));
    let mut end = bytes.len();
    if path.ends_with(".deb") {
        let mut traffic = traffic.lock().unwrap();
        traffic.requests.push(start);
        end = traffic.cut_at.unwrap_or(end);
    }
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", bytes.len() - start);
    let _ = stream.write_all(&[head.as_bytes(), &bytes[start..end]].concat());
}
