import type { Volume } from '../../model/pod-settings.ts';

/** Arguments for the flags that only some releases have. `offered` are those in the installed command's help. */

type Refuse = (what: string) => never;

/** v2 and v1 have a name each. */
const CONFIG_MAP_FLAGS = ['configmap-map-volume', 'configmap-volume'];
/** A toleration's fields, by the names that runai has for them. */
const TOLERATION_FIELDS = {
  operator: 'operator',
  key: 'key',
  value: 'value',
  effect: 'effect',
  tolerationSeconds: 'seconds',
};

export function tolerationWords(tolerations: Record<string, unknown>[], offered: string[], refuse: Refuse): string[] {
  return tolerations.flatMap((given) => {
    if (!offered.includes('toleration')) refuse('tolerations');
    const toleration: Record<string, unknown> = { ...given, operator: given.operator ?? 'Equal' };
    const isPlain = ([field, value]: [string, unknown]): boolean =>
      Object.hasOwn(TOLERATION_FIELDS, field) && !/[,=]/.test(String(value));
    if (!toleration.key || !Object.entries(toleration).every(isPlain))
      refuse(`the toleration ${JSON.stringify(given)}`);
    const parts = Object.entries(TOLERATION_FIELDS).flatMap(([field, name]) =>
      (toleration[field] ?? '') === '' ? [] : `${name}=${toleration[field]}`,
    );
    return ['--toleration', parts.join(',')];
  });
}

/** For the volumes from a Secret or a ConfigMap. */
export function objectVolumeWords(volumes: [string, Volume][], offered: string[], refuse: Refuse): string[] {
  return volumes.flatMap(([path, { secret, configMap }]) => {
    const name = secret ?? configMap;
    if (!name) return [];
    const flag = (secret ? ['secret-volume'] : CONFIG_MAP_FLAGS).find((each) => offered.includes(each));
    if (!flag || /[,=]/.test(name)) refuse(`the volume at ${path}`);
    return [`--${flag}`, `name=${name},path=${path}`];
  });
}

/** Run:ai 3.0 has renamed it. */
export function portionFlag(offered: string[]): string {
  return offered.includes('gpu-memory-portion-request') ? '--gpu-memory-portion-request' : '--gpu-portion-request';
}
