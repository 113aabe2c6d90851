export function params(it) {
  it('delivers parameters as data, in the command and in SORTIE_PARAMS', async ({ world, expect }) => {
    world.write({
      'more.yaml': 'id: "007"\nseed: 18446744073709551615\n',
      'sortie.toml': `
        [jobs.train]
        run = '''printf '[%s]' {{lr}} "{{id}}" '{{seed}}' {{note}}; cat "$SORTIE_PARAMS"'''
        params = { lr = 1e-4, decay = 1.0, note = "" }`,
    });
    const note = `it's "$(id)" * \\`;
    const { code, stdout } = await world.sortie(['run', 'train', '--params', 'more.yaml', '--set', `note=${note}`]);
    const json = `{"lr":1e-4,"decay":1.0,"note":${JSON.stringify(note)},"id":"007","seed":18446744073709551615}`;
    expect([code, stdout]).toEqual([0, `[1e-4][007][18446744073709551615][${note}]${json}\n`]);
  });
}
