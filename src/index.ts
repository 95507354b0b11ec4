/** The package's entry. */
export type * from './api/results/index.js';
export { doctor, type DoctorCheck, type DoctorResult } from './sdk/doctor.js';
export {
  mountAll,
  type MountOutcome,
  unmount,
  unmountAll,
  type Unmounted,
  type UnmountOutcome,
} from './sdk/all-workspaces.js';
export type * from './sdk/options.js';
export { installService, type ServiceResult, uninstallService } from './sdk/service.js';
export { Workspace } from './sdk/workspace.js';
export { EpochfsError, type ErrorCode } from './system/errors.js';
