const SOCKET_NAME = 'control.sock';

/** A socket's path holds 107 bytes, so it is named through a descriptor of its directory. */
export function socketPath(directoryFd: number): string {
  return `/proc/self/fd/${directoryFd}/${SOCKET_NAME}`;
}
