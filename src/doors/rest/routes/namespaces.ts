import * as v from 'valibot';
import { policiesDocument } from '../../../policy/policies-document.js';
import { jsonObject } from '../body-schemas.js';
import { NAMESPACE_PATH, type Route } from '../route.js';
import { policyReply } from './policies-json.js';

export const namespaceRoutes: readonly Route[] = [
  {
    method: 'GET',
    path: '/admin/v2/namespaces/{tenant}',
    scope: 'tenant',
    summary: "List a tenant's namespaces",
    handle: ({ broker }, { name }) => broker.listNamespaces(name),
  },
  {
    method: 'GET',
    path: NAMESPACE_PATH,
    scope: 'namespace',
    summary: "Get a namespace's policies",
    handle: ({ broker }, { record }) =>
      policyReply(policiesDocument(record.policies, broker.settings.current)),
  },
  {
    method: 'PUT',
    path: NAMESPACE_PATH,
    scope: 'new-namespace',
    summary: 'Create a namespace',
    statuses: { 'not-allowed': 403, 'partition-out-of-range': 406 },
    handle: (request, name) => request.broker.addNamespace(name, request.body(v.optional(jsonObject, {}))),
  },
  {
    method: 'DELETE',
    path: NAMESPACE_PATH,
    scope: 'namespace',
    summary: 'Delete a namespace, and with `force` its topics',
    handle: ({ broker, query }, { name }) => broker.deleteNamespace(name, query.flag('force')),
  },
];
