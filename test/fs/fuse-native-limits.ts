/** What the API of `fuse-native` cannot do, with the cases that need it. `docs/drivers.md` has the same list. */
const limits: Record<string, string[]> = {
  'it has no fallocate: EOPNOTSUPP': [
    'fallocate grows a file with zeros and keeps its data',
    'punching a hole zeroes exactly the range and keeps the size',
    'SEEK_HOLE finds a punched hole',
    'times after fallocate(os.open("d/f", os.O_WRONLY), PUNCH_HOLE | KEEP_SIZE, 0, 2)',
    'a seeded run of writes, truncates and holes matches a buffer',
    'st_blocks follows the data, not the number of writes',
    "a user's write, truncate or fallocate clears setuid and setgid",
  ],
  'it has no lseek, so a whole file counts as data': ['SEEK_DATA and SEEK_HOLE find the data and the holes'],
  'its rename takes no flags: EINVAL': [
    'RENAME_NOREPLACE moves to a free name only',
    'RENAME_EXCHANGE swaps two files',
    'RENAME_EXCHANGE swaps a file and a full directory across parents',
  ],
  'it has no O_TMPFILE: EOPNOTSUPP': [
    'an O_TMPFILE has no name until linkat gives it one',
    'neither an O_EXCL temporary file nor an unlinked one can be linked',
    'an O_TMPFILE inherits the default ACL, and a moved file does not',
  ],
  'it cannot have ACLs enforced, so setting one gives EOPNOTSUPP': [
    "an ACL is kept, and its mask shows as the mode's group bits",
    "chmod changes an ACL's mask, not its group entry",
    'removing an ACL leaves a plain mode, and removing none is no error',
    'a default ACL is inherited, and takes the place of the umask',
    'a default ACL with no named entry only sets modes',
    'an ACL grants and denies access',
    'setting an ACL clears setgid for an owner outside the group',
  ],
  'it shows times as unsigned milliseconds': [
    'times keep their nanoseconds, on files, directories and links',
    'times may lie at zero, before 1970 and after 2038',
  ],
  'each name of a file is an inode of its own to the kernel': ['a lock holds through every name of a file'],
  'libfuse answers ENOENT for what has lost its name and is not an open file': [
    'a removed directory stays empty for whoever stands in it',
    'a reader sees a whole version while a file is saved by rename',
  ],
};

/** The reason for each case of the POSIX suite that is skipped. */
export const fuseNativeLimits: Record<string, string> = Object.fromEntries(
  Object.entries(limits).flatMap(([reason, cases]) => cases.map((name) => [name, reason])),
);

/** The same for the scenarios. */
export const fuseNativeScenarioLimits: Record<string, string> = {
  'no cache outlives a rollback, there or back, after a hole is punched': 'it has no fallocate',
  'no cache outlives a rollback, there or back, after an ACL is set': 'it cannot have ACLs enforced',
  'made with O_TMPFILE before a rollback can be linked after it': 'it has no O_TMPFILE',
  'follows its directory when a rollback undoes a rename': 'libfuse knows a directory only by its path',
};
