/** Who may enter a cluster's root. */
export type RootAccess = 'owner' | 'group' | 'all';
