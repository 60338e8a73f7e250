//! Downloads that resume, and that are handed over only if they have the expected hash.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ring::digest;
use ureq::Agent;
use ureq::http::StatusCode;
use ureq::tls::{Certificate, TlsConfig};

use crate::archive::MIRROR_VARIABLE;
use crate::progress::Progress;

const TIMEOUT: Duration = Duration::from_secs(60);
const CHUNK: usize = 1 << 16;

#[derive(Clone)]
pub struct Remote {
    url: String,
    pub size: u64,
    pub sha256: String,
}

impl Remote {
    pub fn new(url: String, size: &str, sha256: &str) -> Result<Self> {
        ensure!(sha256.len() == 64 && sha256.bytes().all(|digit| digit.is_ascii_hexdigit()), "{url} has no valid hash");
        Ok(Self { url, size: size.parse()?, sha256: sha256.to_ascii_lowercase() })
    }
}

pub struct Client {
    agent: Agent,
    /// Files are named by their hashes here, whether they are whole or not.
    folder: PathBuf,
}

impl Client {
    /// It follows the usual proxy variables, and trusts the system's certificates or those in `SSL_CERT_FILE`.
    #[allow(deprecated, reason = "ring is much quicker to build than its successor, and every file is signed anyway")]
    pub fn new(folder: PathBuf) -> Self {
        let roots = rustls_native_certs::load_native_certs().certs;
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(roots.iter().map(|root| Certificate::from_der(root).to_owned()).into());
        let agent = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("rosehip/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(TIMEOUT))
            .timeout_per_read(Some(TIMEOUT));
        Self { agent: agent.build().into(), folder }
    }

    /// For a small file whose hash is not known.
    pub fn read(&self, url: &str) -> Result<Vec<u8>> {
        let bytes = self.agent.get(url).call().and_then(|mut response| response.body_mut().read_to_vec());
        bytes.map_err(|error| unreachable_file(url, error))
    }

    /// Keeps what it got of a file that it cannot finish, so that the next call goes on from there.
    pub fn fetch(&self, remote: &Remote, label: &str) -> Result<PathBuf> {
        fs::create_dir_all(&self.folder)?;
        let path = self.folder.join(&remote.sha256);
        let was_begun = length(&path) > 0;
        let mut progress = Progress::new(label, remote.size);
        while length(&path) < remote.size {
            let before = length(&path);
            let result = self.append(remote, &path, &mut progress);
            // A connection that breaks is opened again, for as long as that brings more of the file.
            if length(&path) <= before {
                result?;
                bail!("cannot download {}: the server sends only {before} of its {} bytes", remote.url, remote.size);
            }
        }
        drop(progress);
        if sha256(&path)? == remote.sha256 {
            return Ok(path);
        }
        fs::remove_file(&path)?;
        ensure!(was_begun, "{} does not have the hash that the archive has signed, so it was discarded", remote.url);
        self.fetch(remote, label)
    }

    fn append(&self, remote: &Remote, path: &Path, progress: &mut Progress) -> Result<()> {
        let mut done = length(path);
        let request = self.agent.get(&remote.url);
        let request = if done > 0 { request.header("Range", format!("bytes={done}-")) } else { request };
        let response = request.call().map_err(|error| unreachable_file(&remote.url, error))?;
        let is_rest = response.status() == StatusCode::PARTIAL_CONTENT;
        let mut body = response.into_body().into_reader();
        if !is_rest {
            io::copy(&mut (&mut body).take(done), &mut io::sink())
                .map_err(|error| unreachable_file(&remote.url, error))?;
        }
        let cannot_write = || format!("cannot write to {}", self.folder.display());
        let mut file = File::options().create(true).append(true).open(path).with_context(cannot_write)?;
        let (mut body, mut chunk) = (body.take(remote.size - done), vec![0; CHUNK]);
        while let count @ 1.. = body.read(&mut chunk).map_err(|error| unreachable_file(&remote.url, error))? {
            file.write_all(&chunk[..count]).with_context(cannot_write)?;
            done += count as u64;
            progress.show(done);
        }
        Ok(())
    }
}

fn unreachable_file(url: &str, error: impl std::error::Error) -> anyhow::Error {
    anyhow!("cannot download {url} ({error}). Check the network, or name another mirror in {MIRROR_VARIABLE}")
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hash, mut chunk) = (File::open(path)?, digest::Context::new(&digest::SHA256), vec![0; CHUNK]);
    while let count @ 1.. = file.read(&mut chunk)? {
        hash.update(&chunk[..count]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
