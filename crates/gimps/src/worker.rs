//! The one process that serves a work file.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use dashu_int::UBig;

use crate::add::AddFiles;
use crate::answered::Answered;
use crate::assignment::{Assignment, Task};
use crate::claim::{self, Claim};
use crate::edit::{Edit, Editor, Purpose};
use crate::error::Error;
use crate::folder::Folder;
use crate::journal::{Finished, Journal};
use crate::lock::{ProcessLock, SharedLock};
use crate::notice::{Notice, Reporter};
use crate::result::{Answer, Outcome, Volunteer};
use crate::work_file::{self, Line, WorkFile};
use crate::writers::{self, Stamp, Watched};
use crate::{disk, progress, proofs};

/// `status` holds the worker's lock for a moment, and a killed run takes a while to let go of it.
const START_RETRIES: u32 = 40;
const START_PAUSE: Duration = Duration::from_millis(50);

/// Putting jobs away takes syncs and a rewrite of the work file. The next round waits this many times
/// as long as the last one took, which bounds their cost however short the jobs are.
const REST_FACTOR: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(2);

/// File times can be this coarse, so an unchanged stamp is believed for no longer.
const STAMP_RESOLUTION: Duration = Duration::from_secs(2);

/// Sole use of a worker's files, until dropped.
///
/// No method waits for another program. What one delays is done by a later call, and every method may
/// be called again after an error, or in a new process after a crash.
pub struct Worker<'a> {
    /// The names that go into its results.
    pub volunteer: Volunteer,
    folder: Folder,
    reporter: Reporter<'a>,
    work_file: Watched,
    snapshot: Snapshot,
    add_files: AddFiles,
    done: Done,
    answered: Answered,
    /// The stamp of AutoPrimeNet's sent results when the unsent proofs were last compared with them.
    sent_stamp: Option<Stamp>,
    next_round: Instant,
    _lock: ProcessLock,
}

/// The jobs that are done, but whose lines are still in the work file.
struct Done {
    journals: Vec<Journal>,
    /// Short jobs whose results are only in memory. A crash has them run again.
    short_jobs: Vec<Finished>,
    /// Lines that came back after their results were written.
    answered: Vec<Assignment>,
}

impl Done {
    fn finished(&self) -> impl Iterator<Item = &Finished> {
        self.journals.iter().flat_map(Journal::jobs).chain(&self.short_jobs)
    }
}

/// The work file as it was last read.
struct Snapshot {
    /// The file's bytes; `None` if `work` may not match them.
    bytes: Option<Vec<u8>>,
    lines: usize,
    /// The file without the lines of jobs that are done.
    work: WorkFile,
    read: (Stamp, Instant),
    /// Whether `work` has lines that the caller has not been told of.
    is_new: bool,
}

impl Snapshot {
    fn update(&mut self, bytes: Vec<u8>, folder: &Folder, done: &Done) -> Result<(), Error> {
        let old = self.bytes.as_deref();
        if old == Some(&bytes) {
            return Ok(());
        }
        let lines = work_file::count_lines(&bytes);
        work_file::check_size(&folder.work_file(), lines, bytes.len())?;
        work_file::check_memory(
            &folder.work_file(),
            lines.saturating_sub(self.lines),
            bytes.len(),
        )?;
        let old = old.filter(|old| old.ends_with(b"\n") && !self.work.has_mixed_encodings());
        // Only the new part of a file that has grown is parsed.
        if let Some(appended) = old.and_then(|old| bytes.strip_prefix(old)) {
            self.work.push_bytes(appended, self.lines + 1);
        } else {
            // The old lines go first, so that a long queue is not in memory twice.
            self.work = WorkFile::from_bytes(b"");
            self.work = WorkFile::from_bytes(&bytes);
            done.journals.iter().for_each(|journal| journal.remove_lines(&mut self.work));
            let others = done.short_jobs.iter().map(|finished| &finished.job).chain(&done.answered);
            others.for_each(|job| self.work.remove(job));
        }
        (self.bytes, self.lines, self.is_new) = (Some(bytes), lines, true);
        Ok(())
    }

    fn size(&self) -> (usize, usize) {
        (self.lines, self.bytes.as_ref().map_or(0, Vec::len))
    }
}

impl<'a> Worker<'a> {
    /// Takes over the worker's files, and clears the locks that a crashed run left on them. `notify`
    /// hears of what happens in the folder.
    pub fn open(folder: Folder, notify: &'a dyn Fn(Notice)) -> Result<Self, Error> {
        disk::create_dir(&folder.state_dir())?;
        disk::create_dir(&folder.jobs_dir())?;
        let mut retries = 0..START_RETRIES;
        let lock = loop {
            match (ProcessLock::try_take(&folder.worker_lock())?, retries.next()) {
                (Some(lock), _) => break lock,
                (None, Some(_)) => sleep(START_PAUSE),
                (None, None) => return Err(Error::InUse(folder.work_file())),
            }
        };
        let (reporter, work_file) = (Reporter::new(notify), Watched::new(folder.work_file()));
        let add_files = AddFiles::new(&folder);
        for file in [folder.work_file(), folder.results_file()].iter().chain(&folder.add_files()) {
            SharedLock::clear_ours(file, &reporter)?;
        }
        claim::sweep(&folder)?;
        let journals = Journal::load_all(&folder, &reporter)?;
        let (work, now) = (WorkFile::from_bytes(b""), Instant::now());
        Ok(Self {
            volunteer: Volunteer::default(),
            folder,
            reporter,
            work_file,
            snapshot: Snapshot { bytes: None, lines: 0, work, read: (None, now), is_new: false },
            add_files,
            done: Done { journals, short_jobs: Vec::new(), answered: Vec::new() },
            answered: Answered::default(),
            sent_stamp: None,
            next_round: now,
            _lock: lock,
        })
    }

    /// Where the worker's files are.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The work file as of the last refresh, without the lines of finished jobs.
    pub fn work(&self) -> &WorkFile {
        &self.snapshot.work
    }

    /// The jobs in the order they should run, including those that are running.
    pub fn queue(&self) -> impl Iterator<Item = &Assignment> {
        let is_cert = |job: &Assignment| matches!(job.task, Task::Cert { .. });
        // A finished Cert's start value lies there until its line is removed.
        let has_old_start = move |job: &Assignment| {
            self.done.finished().any(|it| is_cert(&it.job) && it.job.exponent == job.exponent)
        };
        let jobs = self.work().queue().map(|(_, job)| job);
        // A running job keeps its place when an editor saves its line without a line end.
        let running = self.work().unfinished_line().and_then(Line::job);
        let jobs = jobs.chain(running.into_iter().filter(|job| self.folder.is_claimed(job)));
        jobs.filter(move |job| !(is_cert(job) && has_old_start(job)))
    }

    /// Spares later calls of [`queue`](Self::queue) the lines at the top whose jobs can never run.
    pub(crate) fn pass_over(&mut self, cannot_run: impl Fn(&Assignment) -> bool) {
        self.snapshot.work.pass_over(cannot_run);
    }

    /// Whether another program's lock or writing held up the last refresh, and is likely to end.
    pub fn is_waiting(&self) -> bool {
        self.reporter.is_waiting
    }

    /// Takes in edits, and says whether the work file has new or changed lines. Unless it has just done
    /// so, it also does the work of [`settle`](Self::settle). It is cheap enough to follow every job.
    pub fn refresh(&mut self) -> Result<bool, Error> {
        if Instant::now() >= self.next_round {
            self.settle()?;
        } else {
            self.read_work_file()?;
        }
        Ok(std::mem::take(&mut self.snapshot.is_new))
    }

    /// Puts away the finished jobs, moves in the add files, and releases the proofs of sent results.
    /// Call it before the worker is dropped, or the last short jobs are run again.
    pub fn settle(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        self.reporter.begin_pass();
        let is_recorded = self.record_results()?;
        if self.complete_interrupted_edit()? {
            self.read_work_file()?;
            while is_recorded && self.needs_edit() && self.edit_work_file()? {}
        }
        if self.work().unfinished_line().is_some() {
            self.wait_for_writer();
        }
        let sent_stamp = Some(writers::stamp(&self.folder.sent_file()));
        if sent_stamp != self.sent_stamp {
            proofs::release_sent(&self.folder, &self.reporter)?;
            self.sent_stamp = sent_stamp;
        }
        self.next_round = Instant::now() + (started.elapsed() * REST_FACTOR).min(LONGEST_REST);
        Ok(())
    }

    /// Removes the job's line if Residuum has written a result under its AID, and says whether it did.
    pub fn remove_if_answered(&mut self, job: &Assignment) -> Result<bool, Error> {
        let pending = self.done.finished().map(|finished| finished.result.as_str());
        let is_answered =
            self.answered.contains(job, &self.snapshot.work, &self.folder, pending)?;
        if is_answered {
            self.snapshot.work.remove(job);
            self.done.answered.push(job.clone());
            self.reporter.tell(Notice::AlreadyAnswered(job));
        }
        Ok(is_answered)
    }

    /// Takes the job's state for this worker; `None` while another worker runs the same test.
    pub fn claim(&self, job: &Assignment) -> Result<Option<Claim>, Error> {
        let claim = Claim::take(&self.folder, job)?;
        // After a short job, the next round of results syncs the new folder's name.
        if self.done.short_jobs.is_empty() {
            disk::sync_parent(&self.folder.job_dir(job))?;
        }
        Ok(claim)
    }

    /// Makes the job done, and returns its result line for [`refresh`](Self::refresh) to put away. The
    /// outcome of any but a short job is now on disk, where a later process would find it.
    pub fn commit(&mut self, claim: &Claim, outcome: &Outcome) -> Result<String, Error> {
        // The line may have gained its AID while the job ran. If it has gone, the result still counts.
        let _ = self.read_work_file();
        let job = self.work().find(claim.job()).and_then(Line::job).unwrap_or(claim.job()).clone();
        let result = outcome.result_line(&job, &self.volunteer, SystemTime::now());
        let finished = Finished { job: job.clone(), result: result.clone(), has_no_line: false };
        let factors = outcome.answer.factors();
        if let Answer::Smooth(answer) = &outcome.answer
            && job.is_test()
            && factors.is_empty()
        {
            // The P−1 before a test found nothing, so the test's line and folder stay.
            let finished =
                Finished { job: job.p_minus_1_line(answer), has_no_line: true, ..finished };
            let journal = Journal::new(self.done.short_jobs.clone(), finished);
            self.commit_journal(journal, claim.p_minus_1_dir().as_deref())?;
            return Ok(result);
        }
        let needless = self.needless_tests(&job, &factors);
        let proof = match &outcome.answer {
            Answer::Prp { proof: Some(proof), .. } => {
                disk::checksum(&claim.dir().join(&proof.file))?.map(|crc| (proof.file.clone(), crc))
            }
            _ => None,
        };
        if claim.is_short() && proof.is_none() && claim.cert_modified.is_none() {
            progress::remove_files(&self.folder, &job, None)?;
            disk::remove_tree(claim.dir())?;
            self.done.short_jobs.extend(needless.iter().cloned().chain([finished]));
        } else {
            let mut journal =
                Journal::new([&self.done.short_jobs[..], &needless].concat(), finished);
            (journal.proof, journal.cert_modified) = (proof, claim.cert_modified);
            self.commit_journal(journal, Some(claim.dir()))?;
        }
        self.snapshot.work.remove(&job);
        self.answered.forget(&job);
        needless.iter().for_each(|test| self.snapshot.work.remove(&test.job));
        let tests = needless.iter().map(|test| &test.job).chain([&job]);
        let settled = tests.filter(|test| test.is_settled_by(&factors));
        settled.for_each(|test| self.reporter.tell(Notice::Needless(test)));
        Ok(result)
    }

    /// The queued tests, other than `job`, that its `factors` settle. They finish with no result.
    fn needless_tests(&self, job: &Assignment, factors: &[UBig]) -> Vec<Finished> {
        if factors.is_empty() || job.form.is_some() {
            return Vec::new();
        }
        let own = self.work().find(job).map(|line| line.number);
        let others = self.work().tests_of(job.exponent).filter(|line| Some(line.number) != own);
        let settled = others.filter_map(Line::job).filter(|test| test.is_settled_by(factors));
        settled
            .map(|test| Finished { job: test.clone(), result: String::new(), has_no_line: false })
            .collect()
    }

    fn commit_journal(&mut self, journal: Journal, job_dir: Option<&Path>) -> Result<(), Error> {
        let journals = &mut self.done.journals;
        journals.push(journal.commit(job_dir, journals.last(), &self.folder)?);
        self.done.short_jobs.clear();
        Ok(())
    }

    /// Appends every finished job's result, and says whether the results file's lock allowed that.
    fn record_results(&mut self) -> Result<bool, Error> {
        if let Some((last, earlier)) = self.done.short_jobs.split_last() {
            self.commit_journal(Journal::new(earlier.to_vec(), last.clone()), None)?;
        }
        for journal in self.done.journals.iter_mut().filter(|journal| !journal.is_recorded()) {
            let lock = SharedLock::try_take(&self.folder.results_file(), &mut self.reporter)?;
            let Some(lock) = lock else { return Ok(false) };
            journal.record(&self.folder, &lock, &self.reporter)?;
        }
        Ok(true)
    }

    /// Reads the work file if it has changed. That needs no lock, since a line counts only when whole.
    fn read_work_file(&mut self) -> Result<(), Error> {
        // The file may be torn while it has a redo file.
        if disk::exists(&self.folder.redo_file())? {
            return Ok(());
        }
        let (stamp, snapshot) = (self.work_file.look(), &mut self.snapshot);
        let (read_stamp, read_time) = snapshot.read;
        if snapshot.bytes.is_none() || stamp != read_stamp || read_time.elapsed() > STAMP_RESOLUTION
        {
            snapshot.update(
                work_file::read_bytes(&self.work_file.path)?,
                &self.folder,
                &self.done,
            )?;
            snapshot.read = (stamp, Instant::now());
        }
        let work = &mut snapshot.work;
        let is_being_written = work.lacks_last_line_end() && !self.work_file.is_complete(true);
        snapshot.is_new |= work.is_being_written && !is_being_written;
        work.is_being_written = is_being_written;
        Ok(())
    }

    fn needs_edit(&mut self) -> bool {
        let work = &self.snapshot.work;
        !self.done.journals.is_empty()
            || !self.done.answered.is_empty()
            || (work.lacks_last_line_end() && work.queue().next().is_some())
            || (!work.has_mixed_encodings()
                && self.add_files.has_lines(self.snapshot.size(), &mut self.reporter))
    }

    /// Takes the work file's lock, or reports the wait while another program locks or writes the file.
    fn lock_work_file(&mut self) -> Result<Option<SharedLock>, Error> {
        if self.work().unfinished_line().is_some() || !self.work_file.is_complete(false) {
            self.wait_for_writer();
            return Ok(None);
        }
        SharedLock::try_take(&self.work_file.path, &mut self.reporter)
    }

    fn wait_for_writer(&mut self) {
        self.reporter.wait_for_writer(&self.work_file.path, self.work_file.idle_time());
    }

    /// Removes the finished lines, ends the last line and appends an add file. Says whether it appended.
    fn edit_work_file(&mut self) -> Result<bool, Error> {
        let Some(_lock) = self.lock_work_file()? else { return Ok(false) };
        let added = match self.work().has_mixed_encodings() {
            true => None,
            false => self.add_files.take(self.snapshot.size(), &mut self.reporter)?,
        };
        let journals = self.done.journals.iter().map(Journal::name).collect();
        let purpose = Purpose { journals, adds_lines: added.is_some() };
        let (folder, done, snapshot) = (&self.folder, &self.done, &mut self.snapshot);
        let Some(mut editor) = Editor::open(&mut self.work_file)? else {
            self.wait_for_writer();
            return Ok(false);
        };
        snapshot.update(editor.read()?, folder, done)?;
        if (snapshot.work.lacks_last_line_end() && !editor.is_quiet())
            || (snapshot.work.has_mixed_encodings() && added.is_some())
        {
            snapshot.work.is_being_written = true;
            self.wait_for_writer();
            return Ok(false);
        }
        let old = snapshot.bytes.take().expect("the file has just been read");
        let edit =
            Edit { purpose, old, new: snapshot.work.rebuild(added.as_deref().unwrap_or(b"")) };
        snapshot.is_new |= added.is_some();
        if !editor.apply(&edit, &folder.redo_file())? {
            self.wait_for_writer();
            return self.finish_edit(&Purpose::default()).map(|()| false);
        }
        self.finish_edit(&edit.purpose)?;
        // What follows a change of encoding may be readable once the lines above it have gone.
        if self.work().has_mixed_encodings() {
            self.read_work_file()?;
        } else {
            (self.snapshot.lines, self.snapshot.bytes) =
                (self.work().lines().count(), Some(edit.new));
        }
        Ok(edit.purpose.adds_lines)
    }

    /// Completes an edit that a crash or an error cut short, and says whether none is left.
    fn complete_interrupted_edit(&mut self) -> Result<bool, Error> {
        let redo_file = self.folder.redo_file();
        if !disk::exists(&redo_file)? {
            return Ok(true);
        }
        self.snapshot.bytes = None;
        self.snapshot.work.is_being_written = false;
        let Some(_lock) = self.lock_work_file()? else { return Ok(false) };
        let interrupted = Edit::load(&redo_file)?;
        let Some(mut editor) = Editor::open(&mut self.work_file)? else {
            self.wait_for_writer();
            return Ok(false);
        };
        let current = editor.read()?;
        match interrupted.and_then(|edit| edit.resume(current)) {
            // A user has edited the file since, so the lines are looked for afresh.
            None => self.finish_edit(&Purpose::default()).map(|()| true),
            Some(edit) if editor.apply(&edit, &redo_file)? => {
                self.finish_edit(&edit.purpose).map(|()| true)
            }
            Some(_) => {
                self.wait_for_writer();
                Ok(false)
            }
        }
    }

    /// Clears away what an edit has taken care of, and then the redo file.
    fn finish_edit(&mut self, purpose: &Purpose) -> Result<(), Error> {
        let is_removed = |journal: &Journal| purpose.journals.contains(&journal.name());
        for journal in self.done.journals.iter().filter(|journal| is_removed(journal)) {
            journal.close(&self.folder, &self.reporter)?;
            self.sent_stamp.take_if(|_| journal.proof.is_some());
        }
        self.done.journals.retain(|journal| !is_removed(journal));
        self.done.answered.clear();
        if purpose.adds_lines {
            self.add_files.remove_taken()?;
        }
        disk::remove(&self.folder.redo_file())?;
        disk::sync_parent(&self.folder.redo_file())
    }
}
