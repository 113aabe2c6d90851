import { describe } from 'vitest';
import { test, type World } from '../support/world.ts';
import { bytes } from './bytes.ts';
import { cleaning } from './cleaning.ts';
import { endings } from './endings.ts';
import { following } from './following.ts';
import { git } from './git.ts';
import { log } from './log.ts';
import { outputs } from './outputs.ts';
import { params } from './params.ts';
import { pulling } from './pulling.ts';
import { ranks } from './ranks.ts';
import { settings } from './settings.ts';
import { submitting } from './submitting.ts';

/** A cluster under test. Its jobs need only busybox. A case is skipped if it needs a hook that the target lacks. */
export interface Target {
  name: string;
  /** A fresh `[clusters.NAME]` table. */
  cluster(world: World): object;
  /** The reason for each topic, or case by its title, that does not apply. */
  skip?: Record<string, string>;
  /** The topics, or cases by their titles, that run without `SORTIE_TEST_ALL`. By default, all do. */
  only?: string[];
  /** Whether it keeps no files, so that a background process may fetch them before a `pull` does. */
  fetchesInBackground?: boolean;
  /** Runs a shell line in the folder of a running job, which is given as `--json` prints it. */
  inJob?(job, line: string): unknown;
  /** Flags that keep a job queued, and the way to let it start. */
  hold?: { flags: string[]; release(job): unknown };
  /** Makes a folder outside the root that jobs can write, and gives its path for them and for the test. */
  lastingFolder?(world: World): { path: string; clientPath: string };
}

const TOPICS = { endings, log, bytes, outputs, pulling, submitting, following, settings, params, git, cleaning, ranks };

/** Defines the cases that every backend must pass. */
export function contract(target: Target) {
  const known = new Set(Object.keys(TOPICS));
  for (const [topic, define] of Object.entries(TOPICS)) {
    describe.concurrent(`${target.name}: ${topic}`, () => {
      define((title, body, needs = []) => {
        known.add(title);
        const lacking = needs.find((hook) => !target[hook]);
        const reason = target.skip?.[title] ?? target.skip?.[topic] ?? (lacking && `the target has no ${lacking}`);
        if (reason) return test.skip(`${title} (${reason})`, () => {});
        if (!process.env.SORTIE_TEST_ALL && target.only?.some((name) => name === title || name === topic) === false)
          return test.skip(`${title} (needs SORTIE_TEST_ALL=1)`, () => {});
        test(title, ({ world, expect }) => {
          const cluster = target.cluster(world);
          const configure = (more) => world.use(target.name, { ...cluster, ...more });
          configure({});
          return body({ world, expect, target, configure });
        });
      });
    });
  }
  if (target.skip || target.only) {
    test(`${target.name} names only cases that exist`, ({ expect }) => {
      const named = [...Object.keys(target.skip ?? {}), ...(target.only ?? [])];
      expect(named.filter((title) => !known.has(title))).toEqual([]);
    });
  }
}
