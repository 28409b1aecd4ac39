import { bareNameDiagnostic } from '../bare-name.js';
import type { Rule } from '../diagnostic.js';
import { hasKnownCluster, readSegments } from '../segments.js';

const SETTING_KEY = /pulsarFunctionsNamespace["']?[^\S\r\n]{0,100}[:=][^\S\r\n]{0,100}["']?/g;

const TENANT = /(?:\$\{\w{1,100}\}|\$?\w[\w.-]{0,255})$/;
const TELLING_KEY = /(?:(?:\b|_)ns|namespace|topic)[\w-]{0,20}["']?\s{0,40}[:=( ]\s{0,40}["']?$/i;
const VALUE_START = /(?:["'=]|[:-]\s{1,40})$/;
const LOOK_BACK = 400;

export const v1Setting: Rule = {
  code: 'v1-setting',
  summary: 'A V1 namespace as the value of `pulsarFunctionsNamespace`',
  example: 'pulsarFunctionsNamespace: acme/global/functions',
  fix: 'Drops a known cluster',
  *search({ text, clusters }) {
    for (const match of text.matchAll(SETTING_KEY)) {
      const offset = match.index + match[0].length;
      const { segments } = readSegments(text, offset, '/');
      if (segments.length === 3 && !segments.includes(''))
        yield bareNameDiagnostic(offset, segments, clusters, true);
    }
  },
};

export const possibleName: Rule = {
  code: 'possible-name',
  summary: 'A value with no domain whose second segment is a known cluster. It may be the path of a file',
  example: 'export NS=acme/global/shop',
  fix: 'Nothing',
  *search({ text, clusters, mentionsPulsar }) {
    for (const cluster of clusters) {
      const needle = `/${cluster}/`;
      for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + 1)) {
        const before = text.slice(Math.max(0, at - LOOK_BACK), at);
        const tenant = TENANT.exec(before)?.[0];
        if (tenant === undefined) continue;
        const lead = before.slice(0, -tenant.length);
        if (!TELLING_KEY.test(lead) && !(mentionsPulsar && VALUE_START.test(lead))) continue;
        const offset = at - tenant.length;
        const { segments } = readSegments(text, offset, '/');
        if (segments.length <= 4 && segments[2] && hasKnownCluster(segments, clusters)) {
          yield bareNameDiagnostic(offset, segments, clusters, false);
        }
      }
    }
  },
};
