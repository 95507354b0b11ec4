/** systemd and AppArmor are stood in for by files and programs, in a mount namespace of the test's own. */
import fs from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { asUser, mounted, needsRoot, NOBODY, ordinaryUser, type Sandbox, scratch } from '../support/index.js';

beforeEach(needsRoot);

/** Runs a script as root in the namespace of an ordinary user's sandbox. */
function asRoot(box: Sandbox, script: string) {
  const enter = box.launcher.slice(0, -asUser(NOBODY).length);
  const { T, W } = box.env;
  return scratch()
    .spawn([...enter, 'sh', '-ec', script], { env: { T, W } })
    .output();
}

function standIn(box: Sandbox, name: string, script: string) {
  fs.writeFileSync(join(box.root, 'view/bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

async function doctor(box: Sandbox, name: string, cwd = box.tmp) {
  const { checks } = JSON.parse((await box.trySh('epochfs doctor --json', { cwd })).stdout);
  return checks.find((check: { name: string }) => check.name.startsWith(name));
}

describe('under systemd', () => {
  /** A `busctl` that notes its arguments, and fails if they match `refused`. It moves nothing. */
  async function withSystemd(refused: string) {
    const box = await ordinaryUser();
    await asRoot(box, 'mount -t tmpfs tmpfs /run; mkdir -p /run/systemd/system');
    standIn(box, 'busctl', `echo "$XDG_RUNTIME_DIR $*" >>"$T/calls"; case "$*" in ${refused}) exit 1; esac`);
    box.env.XDG_RUNTIME_DIR = '/run/user/test';
    return { box, calls: async () => (await box.sh('cat "$T/calls"')).trimEnd().split('\n') };
  }

  test('the keeper and the server are given a scope that outlasts a kill for want of memory', async () => {
    const { box, calls } = await withSystemd('none');
    await box.mount();
    const { ws_id: id, keeper_pid: keeper, server_pid: server } = await box.status();
    const scope = `epochfs-${id}-${keeper}.scope`;
    expect(await calls()).toEqual([
      '/run/user/test --user --allow-interactive-authorization=no call org.freedesktop.systemd1 /org/freedesktop/systemd1' +
        ` org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) ${scope} fail 4 Description s epochfs workspace ${id}` +
        ` PIDs au 2 ${keeper} ${server} CollectMode s inactive-or-failed OOMPolicy s continue 0`,
    ]);

    await asRoot(
      box,
      `echo 0::/user.slice/user@1.service/${scope} >"$T/cgroup"; mount --bind "$T/cgroup" /proc/${keeper}/cgroup`,
    );
    await box.mount();
    expect([(await calls()).length, await doctor(box, 'systemd')]).toEqual([1, undefined]);
  });

  test('a systemd that has no OOMPolicy for scopes is asked without it', async () => {
    const { box, calls } = await withSystemd('*OOMPolicy*');
    await box.mount();
    expect((await calls())[1]).toMatch(/ fail 3 .* inactive-or-failed 0$/);
  });

  test('if systemd refuses, the mount works, and mount and doctor say with what it ends', async () => {
    const { box } = await withSystemd('*');
    expect((await box.json('mount')).warnings).toEqual([expect.stringContaining('loginctl enable-linger')]);
    const { keeper_pid: keeper } = await box.status();
    await asRoot(
      box,
      `echo 0::/system.slice/agent.service >"$T/cgroup"; mount --bind "$T/cgroup" /proc/${keeper}/cgroup`,
    );
    expect(await doctor(box, 'systemd')).toMatchObject({
      status: 'warning',
      detail: expect.stringContaining('ends with agent.service'),
    });
  });
});

describe('under AppArmor', () => {
  const PROFILE = `profile fusermount3 /usr/bin/fusermount3 {
    mount fstype=@{fuse_types} options=(nosuid,nodev,rw) -> @{HOME}/**/,
    mount fstype=@{fuse_types} options=(nosuid,nodev,rw) -> $T/allowed/{,**/},
    mount fstype=fuse.other -> /**/,
  }`;

  /** Like the profile, its `fusermount3` refuses a mount elsewhere, or with a further flag. */
  async function confined() {
    const box = await ordinaryUser();
    await asRoot(
      box,
      `mkdir "$T/../etc"; cd "$T/../etc"; mount -t tmpfs tmpfs .; cd "$PWD"; mkdir upper work
      mount -t overlay -o lowerdir=/etc,upperdir=upper,workdir=work overlay /etc
      mkdir -p /etc/apparmor.d; mount -t tmpfs tmpfs /etc/apparmor.d; mkdir -m 777 /etc/apparmor.d/local
      echo "${PROFILE}" >/etc/apparmor.d/fusermount3
      mount -t tmpfs tmpfs /sys; mkdir -p /sys/module/apparmor/parameters; echo Y >/sys/module/apparmor/parameters/enabled`,
    );
    standIn(
      box,
      'fusermount3',
      `case "$*" in *noatime*) ;; *'/allowed'*) exec /usr/bin/fusermount3 "$@"; esac
      echo 'fusermount3: mount failed: Permission denied' >&2; exit 1`,
    );
    standIn(box, 'sudo', '[ "$1" = apparmor_parser ] || exec "$@"');
    return box;
  }

  test('a refused mount names the profile, and doctor the same fix, which adds a rule for that directory', async () => {
    const box = await confined();
    const path = join(box.tmp, `it's [my] *app`);
    await box.sh('mkdir "$P"', { env: { P: path } });
    const { error } = JSON.parse((await box.epochfs('mount', path, '--json')).stdout);
    expect(error.message).toContain("AppArmor's profile /etc/apparmor.d/fusermount3");
    expect(await doctor(box, 'AppArmor', path)).toMatchObject({ status: 'warning', fix: error.hint });

    expect(await box.sh(/`(.*)`/.exec(error.hint)![1])).toBe(
      `mount fstype=fuse.epochfs -> "${box.tmp}/it's \\[my\\] \\*app/",\numount "${box.tmp}/it's \\[my\\] \\*app/",\n`,
    );
    expect(await doctor(box, 'AppArmor', path)).toMatchObject({ status: 'ok' });
    expect(await doctor(box, 'AppArmor', box.dir)).toMatchObject({ status: 'warning' });
  });

  test('a directory that the profile allows is mounted, with no flag that it forbids', async () => {
    const box = await confined();
    const path = join(box.tmp, 'allowed/app');
    await box.sh(`mkdir -p ${path}`);
    expect(await doctor(box, 'AppArmor', path)).toMatchObject({ status: 'ok' });
    await box.sh(`epochfs mount ${path}; echo 1 >${path}/f; epochfs unmount ${path}`);
  });
});

test('the same user with another primary group is told why the mount is closed, and what opens it', async () => {
  const box = await mounted('mkdir d');
  const other = (command: string) =>
    box.trySh(`setpriv --regid=1 --clear-groups ${command} 2>&1`, { cwd: '/' });
  expect((await other('ls "$W"')).stdout).toContain('Permission denied');
  for (const command of ['status -w "$W"', 'doctor', 'mount "$W"', 'run -w "$W" -- true', 'list -w "$W/d"']) {
    const { stdout } = await other(`epochfs ${command}`);
    expect(stdout, command).toMatch(/mounted with the primary group root, and yours is now .*newgrp root/s);
  }
  const [, remount] = /`(epochfs unmount .*)`/.exec((await other('epochfs status -w "$W"')).stdout)!;
  expect(await other(`sh -c '${remount} && ls "$W"'`)).toMatchObject({ code: 0 });
  expect((await other('epochfs status -w "$W"')).stdout).not.toContain('primary group');
});

test('the first mount says what to back up, and that holds the files which root and --one-file-system miss', async () => {
  const box = await ordinaryUser();
  const { stderr } = await box.epochfs('mount', box.dir);
  expect(stderr).toMatch(new RegExp(`^note: a backup .* back up ${box.home}, `));
  await box.sh('echo work >precious; ck a');
  await expect(asRoot(box, 'ls "$W"')).rejects.toThrow('Permission denied');
  expect(
    await box.sh(
      'tar c --one-file-system --exclude=./view --exclude=./state -C "$W/.." . | tar t | grep ^./w',
    ),
  ).toBe('./w/\n');

  await asRoot(box, `rsync -ax ${box.home}/ "$T/backup"`);
  const { ws_id: id } = await box.status();
  const restored = `EPOCHFS_HOME="$T/backup" epochfs export a "$T/out" -w ${id} >&2; cat "$T/out/precious"`;
  expect(await box.sh(restored, { cwd: '/' })).toBe('work\n');
  await box.unmount();
  expect((await box.epochfs('mount', box.dir)).stderr).toBe('');
});
