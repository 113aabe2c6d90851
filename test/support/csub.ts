const SETTINGS = {
  LDAP_USERNAME: 'ada',
  LDAP_UID: '1234 # from the directory',
  LDAP_GROUPNAME: 'lab',
  LDAP_GID: '5678',
  RUNAI_PROJECT: 'ada',
  RUNAI_IMAGE: 'testbed.local/entrypoint:1',
  RUNAI_SECRET_NAME: 'ada-env',
  SCRATCH_PVC: 'datasets',
  WANDB_API_KEY: ' # none yet',
};

/** A csub `.env`. A key that is `undefined` is left out. */
export function csubEnv(changes = {}) {
  const entries = Object.entries({ ...SETTINGS, ...changes }).filter(([, value]) => value !== undefined);
  return `# My settings\n\n${entries.map(([key, value]) => `${key}=${value}\n`).join('')}`;
}
