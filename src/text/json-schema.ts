export type Schema = Record<string, unknown>;

export const SCALAR: Schema = { type: ['string', 'number', 'boolean'] };
export const TABLE: Schema = { type: 'object' };

export const either = (...anyOf: Schema[]): Schema => ({ anyOf });
export const oneOrMore = (item: Schema): Schema => either(item, { type: 'array', items: item });
export const each = (value: Schema): Schema => ({ ...TABLE, additionalProperties: value });
export const only = (properties: Schema): Schema => ({ ...TABLE, properties, additionalProperties: false });
