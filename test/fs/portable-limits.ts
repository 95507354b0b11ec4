/** The cases that the API of `fuse-native` cannot serve, each with its reason. They are reported as skips. */
export const portableLimits: Record<string, string> = {};
