import { expect } from 'vitest';
import type { Cases } from '../case.js';

/** Shell: `show PATH` prints the mode and the ACL on one line. */
const SHOW = `show() { echo $(stat --cached=never -c %a "$1") $(getfacl -cnE "$1"); }`;

export const acls: Cases = {
  async "an ACL is kept, and its mask shows as the mode's group bits"({ sh }) {
    const seen = await sh(`${SHOW}; touch f; setfacl -m u:1234:rwx,g:99:r f; show f`);
    expect(seen).toBe('674 user::rw- user:1234:rwx group::r-- group:99:r-- mask::rwx other::r--\n');
  },

  async "chmod changes an ACL's mask, not its group entry"({ sh }) {
    const seen = await sh(`${SHOW}; touch f; setfacl -m u:1234:rwx f; chmod 710 f; show f`);
    expect(seen).toBe('710 user::rwx user:1234:rwx group::r-- mask::--x other::---\n');
  },

  // This is how cp -a and sed -i set a mode.
  async 'an ACL that says no more than a mode becomes that mode'({ python }) {
    const seen = await python(`
      write("f"); os.chmod("f", 0o1644)
      entries = b"".join(struct.pack("<HHi", tag, bits, -1) for tag, bits in [(1, 7), (4, 5), (32, 0)])
      os.setxattr("f", "system.posix_acl_access", struct.pack("<I", 2) + entries)
      report(mode("f"), "system.posix_acl_access" in os.listxattr("f"))`);
    expect(seen).toEqual(['1750', false]);
  },

  async 'removing an ACL leaves a plain mode, and removing none is no error'({ sh }) {
    const seen = await sh(`${SHOW}
      mkdir d; setfacl -m u:1234:rwx,d:u:1234:rwx d; setfacl -b d; setfacl -k d; show d`);
    expect(seen).toBe('755 user::rwx group::r-x other::r-x\n');
  },

  async 'a default ACL is inherited, and takes the place of the umask'({ sh }) {
    const seen = await sh(`${SHOW}
      mkdir d; setfacl -d -m u::rwx,u:1234:rwx,g::rx,o::r d
      umask 077; touch d/f; mkfifo d/p; mkdir d/sub; ln -s f d/l
      show d/f; show d/p; show d/sub; stat -c %a d/l`);
    const entries = (prefix: string) =>
      ['user::rwx', 'user:1234:rwx', 'group::r-x', 'mask::rwx', 'other::r--']
        .map((entry) => prefix + entry)
        .join(' ');
    const file = '664 user::rw- user:1234:rwx group::r-x mask::rw- other::r--';
    expect(seen.split('\n')).toEqual([file, file, `774 ${entries('')} ${entries('default:')}`, '777', '']);
  },

  async 'a default ACL with no named entry only sets modes'({ sh }) {
    const seen = await sh(
      `${SHOW}; mkdir d; setfacl -d -m u::rwx,g::rwx,o::- d; touch d/f; show d/f; getfattr -m posix_acl d/f`,
    );
    expect(seen).toBe('660 user::rw- group::rw- other::---\n');
  },

  async 'an O_TMPFILE inherits the default ACL, and a moved file does not'({ sh, python }) {
    await sh('mkdir d; setfacl -d -m u:1234:rw d; touch moved; mv moved d');
    await python('link_descriptor(os.open("d", os.O_TMPFILE | os.O_RDWR, 0o600), "d/made")');
    expect(await sh(`${SHOW}; show d/made; show d/moved`)).toBe(
      '600 user::rw- user:1234:rw- group::r-x mask::--- other::---\n644 user::rw- group::r-- other::r--\n',
    );
  },
};

export const aclsAsRoot: Cases = {
  async 'an ACL grants and denies access'({ sh, python }) {
    await sh(
      'touch granted denied; chmod 600 granted; setfacl -m u:1234:r granted; setfacl -m u:1234:- denied',
    );
    const seen = await python(`
      with user(1234): report(attempt(read, "granted"), attempt(write, "granted"), attempt(read, "denied"))
      with user(4321): report(attempt(read, "granted"), attempt(read, "denied"))
      os.chmod("granted", 0o600)
      with user(1234): report(attempt(read, "granted"))`);
    expect(seen).toEqual(['ok', 'EACCES', 'EACCES', 'EACCES', 'ok', 'EACCES']);
  },

  async 'setting an ACL clears setgid for an owner outside the group'({ sh }) {
    const seen = await sh(`
      touch f; chown 1234:99 f; chmod 2755 f
      setpriv --reuid=1234 --regid=1234 --clear-groups setfacl -m u:4321:r f; stat --cached=never -c %a f`);
    expect(seen).toBe('755\n');
  },
};
