# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] Seu recibo de { $brand }
       *[other] Seu recibo de { $brand } ({ $number })
    }
    .heading = Seu recibo
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] Sua fatura de { $brand } foi liquidada
       *[charged] Sua fatura de { $brand } foi paga
    }
    .heading = { $variant ->
        [credit_note] Sua fatura foi liquidada
       *[charged] Sua fatura foi paga
    }
    .body =
        { settled }
        Você pode desconsiderar nossa mensagem anterior sobre esta fatura. Seu recibo está abaixo.

settled = { $variant ->
    [credit] Seu saldo de crédito cobriu o valor total desta fatura, então não há nada a pagar.
    [credit_note] Emitimos uma nota de crédito para esta fatura, então não há nada a pagar.
    [to_balance] Adicionamos { $amount } ao seu saldo de crédito. O valor será aplicado às suas próximas faturas.
    [carried] O valor devido é muito baixo para ser cobrado separadamente, por isso será incluído na sua próxima fatura.
    [outside_stripe] Agradecemos. Registramos seu pagamento de { $amount }, feito fora da Stripe.
   *[charged] Agradecemos. Recebemos seu pagamento de { $amount }.
}

charge_receipt =
    .subject = Seu recibo de { $brand }
    .heading = Seu recibo
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] Conclua seu pagamento para { $brand }
        [microdeposits] Verifique sua conta bancária para { $brand }
       *[unknown] Seu pagamento para { $brand } está a caminho
    }
    .heading = Estamos aguardando seu pagamento
    .body =
        { $variant ->
            [instructions] Agradecemos seu pedido. { payment-step }
            [microdeposits] Agradecemos seu pedido. { payment-step }
           *[unknown] Agradecemos seu pedido. Ainda não recebemos seu pagamento de { $amount }, o que é normal para a forma de pagamento escolhida. Isso pode levar alguns dias úteis.
                Se você recebeu instruções de pagamento ou um boleto, siga as orientações para concluir o pagamento.
        }

payment-step = { $variant ->
    [bank] Seu banco precisa que você confirme um pagamento de { $amount } para que ele seja concluído. Leva só um instante.
    [instructions] { $dated ->
        [yes] Para pagar { $amount }, siga as instruções no link abaixo. Elas expiram em { $date }.
       *[no] Para pagar { $amount }, siga as instruções no link abaixo.
    }
    [microdeposits] Antes de podermos cobrar { $amount }, sua conta bancária precisa ser verificada. Quando o pequeno depósito de teste aparecer no seu extrato, informe os dados dele no link abaixo.
   *[unknown] Seu pagamento de { $amount } precisa de mais uma etapa da sua parte para ser concluído.
}

checkout_failed =
    .subject = Seu pagamento para { $brand } não foi concluído
    .heading = Seu pagamento não foi concluído
    .body =
        Não foi possível concluir seu pagamento de { $amount }, por isso seu pedido não foi pago.
        Para prosseguir, faça o pedido novamente, se preferir com outra forma de pagamento.

charge_failed =
    .subject = Seu pagamento para { $brand } não foi concluído
    .heading = Seu pagamento não foi concluído
    .body = Não foi possível concluir seu pagamento de { $amount }. Por favor, confira seus dados ou use outra forma de pagamento.

payment_failed =
    .subject = { $variant ->
        [later] Ação necessária: sua fatura de { $brand } continua em aberto
       *[first] Seu pagamento para { $brand } não foi concluído
    }
    .heading = { $variant ->
        [later] Sua fatura continua em aberto
       *[first] Seu pagamento não foi concluído
    }
    .body =
        { $variant ->
            [later] Ainda não conseguimos processar seu pagamento de { $amount }. Por favor, atualize sua forma de pagamento ou pague a fatura assim que puder. Se houver alguma dificuldade, fale conosco e ajudaremos você.
            [void] Não foi possível concluir seu primeiro pagamento de { $amount }. Por favor, confira seus dados de pagamento ou adicione outra forma de pagamento.
            [final] Não conseguimos cobrar o valor de { $amount } referente à fatura final da sua assinatura. Por favor, pague-a pelo link abaixo.
           *[first] Não conseguimos processar seu pagamento de { $amount }. Isso acontece de vez em quando e costuma ser rápido de resolver: por favor, verifique se sua forma de pagamento está atualizada.
        }
        { $dated ->
            [yes] Tentaremos novamente em { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Confirme seu pagamento para { $brand }
       *[unknown] Conclua seu pagamento para { $brand }
    }
    .heading = { $variant ->
        [bank] Confirme seu pagamento
       *[unknown] Conclua seu pagamento
    }
    .body = { payment-step }

retry_reminder =
    .subject = Tentaremos processar novamente seu pagamento para { $brand } em { $date }
    .heading = Em breve tentaremos processar seu pagamento novamente
    .body = Tentaremos cobrar { $amount } novamente em { $date }. Se seus dados de pagamento mudaram, atualize-os antes dessa data.

invoice_issued =
    .subject = { $number ->
        [none] Sua fatura de { $brand }
       *[other] Sua fatura de { $brand } ({ $number })
    }
    .heading = Sua fatura
    .body = { $dated ->
        [yes] Sua fatura de { $amount } está disponível. Por favor, faça o pagamento até { $date }.
       *[no] Sua fatura de { $amount } está disponível.
    }

invoice_overdue =
    .subject = Sua fatura de { $brand } está vencida
    .heading = Sua fatura está vencida
    .body =
        Sua fatura venceu em { $date }, e o valor de { $amount } continua em aberto.
        Se você pagou nos últimos dias, agradecemos e pedimos que desconsidere esta mensagem.

trial_started =
    .subject = Seu período de teste de { $brand } começou
    .heading = Seu período de teste começou
    .body =
        { $brand } dá as boas-vindas a você. Seu período de teste vai até { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] Sua cobrança de { $brand } será retomada em { $date }
       *[other] Seu período de teste de { $brand } termina em { $date }
    }
    .heading = { $variant ->
        [resume] Sua cobrança será retomada em breve
       *[other] Seu período de teste termina em breve
    }
    .body =
        { $variant ->
            [resume] A cobrança da sua assinatura será retomada em { $date }. É possível alterar ou cancelar a assinatura antes dessa data.
           *[other] Seu período de teste termina em { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] Como você tem uma forma de pagamento cadastrada, depois disso sua assinatura continuará e faremos a cobrança nessa forma de pagamento. Se cancelar antes dessa data, você não pagará nada.
    [invoice] Depois disso, sua assinatura continuará e enviaremos uma fatura. Se cancelar antes dessa data, você não pagará nada.
    [cancel] Você não tem uma forma de pagamento cadastrada. Se não adicionar uma, sua assinatura terminará com o período de teste.
    [pause] Você não tem uma forma de pagamento cadastrada. Se não adicionar uma, sua assinatura será pausada ao fim do período de teste.
    [owe] Você não tem uma forma de pagamento cadastrada. Sua assinatura continuará e haverá uma fatura a pagar. Por isso, adicione uma forma de pagamento ou cancele antes dessa data.
    [cancelled] Sua assinatura está programada para terminar com o período de teste, então você não pagará nada.
    [free] Depois disso, sua assinatura continuará, e não há nada a pagar nessa data.
   *[unknown] Para continuar depois disso, você precisará ter uma forma de pagamento cadastrada. Se cancelar antes dessa data, você não pagará nada.
}

workspace_activated =
    .subject = Seu espaço de trabalho em { $brand } está pronto
    .heading = Seu espaço de trabalho está pronto
    .body = Recebemos seu pagamento, e seu espaço de trabalho em { $brand } já está configurado. Você já pode começar a usá-lo.

portal_link =
    .subject = Seu link para gerenciar sua assinatura de { $brand }
    .heading = Gerencie sua assinatura
    .body =
        Aqui está o link que você pediu. Ele vale por 15 minutos e abre sua conta de cobrança, por isso não encaminhe este e-mail.
        Se você não fez esse pedido, não precisa fazer nada.

subscription_started =
    .subject = Sua assinatura de { $brand } está ativa
    .heading = Sua assinatura está ativa
    .body = { $dated ->
        [yes] Agradecemos por assinar { $brand }. Sua assinatura será renovada em { $date }.
       *[no] Agradecemos por assinar { $brand }.
    }

renewal_reminder =
    .subject = Sua assinatura de { $brand } será renovada em { $date }
    .heading = Sua assinatura será renovada em breve
    .body =
        { $certainty ->
            [estimated] Sua assinatura será renovada em { $date }, no valor estimado de { $amount }.
            [unknown] Sua assinatura será renovada em { $date }.
           *[exact] Sua assinatura será renovada em { $date }, no valor de { $amount }.
        }
        { $variant ->
            [charge] Para mantê-la, você não precisa fazer nada. É possível alterá-la ou cancelá-la antes dessa data.
            [invoice] Enviaremos uma fatura para você pagar. É possível alterar ou cancelar sua assinatura antes dessa data.
            [owe] Você não tem uma forma de pagamento cadastrada. Por favor, adicione uma antes dessa data ou cancele sua assinatura.
           *[unknown] É possível alterá-la ou cancelá-la antes dessa data.
        }

plan_changed =
    .subject = Seu plano de { $brand } foi alterado
    .heading = Seu plano foi alterado
    .body = Sua assinatura foi atualizada. Se você não esperava essa alteração, entre em contato conosco.

plan_change_scheduled =
    .subject = Seu plano de { $brand } será alterado em { $date }
    .heading = Sua alteração de plano está programada
    .body = Seu plano será alterado em { $date }. Até lá, seu plano atual continua. Se você não esperava essa alteração, entre em contato conosco.

cancellation_scheduled =
    .subject = Sua assinatura de { $brand } terminará em { $date }
    .heading = { $variant ->
        [fixed_term] Sua assinatura tem uma data de término
        [owing] Sua assinatura tem uma data de término
       *[requested] Seu cancelamento está confirmado
    }
    .body = { $variant ->
        [fixed_term] Sua assinatura vai até { $date } e não será renovada depois disso.
        [owing] Sua assinatura terminará em { $date }.
       *[requested] Sua assinatura terminará em { $date }. Você pode continuar a usá-la até lá e mudar de ideia a qualquer momento antes dessa data.
    }

cancellation_reversed =
    .subject = Sua assinatura de { $brand } vai continuar
    .heading = Sua assinatura vai continuar
    .body = { $dated ->
        [yes] Sua assinatura não está mais programada para terminar. A próxima renovação será em { $date }.
       *[no] Sua assinatura não está mais programada para terminar.
    }

access_ending =
    .subject = Sua assinatura de { $brand } termina em { $date }
    .heading = Sua assinatura termina em breve
    .body = { $variant ->
        [requested] Conforme combinado, sua assinatura termina em { $date }. Se quiser mantê-la, você ainda pode fazer isso antes dessa data.
       *[other] Conforme combinado, sua assinatura termina em { $date }.
    }

subscription_unpaid =
    .subject = Sua assinatura de { $brand } está com pagamento em aberto
    .heading = Sua assinatura está com pagamento em aberto
    .body = Não conseguimos processar seu pagamento e não tentaremos de novo automaticamente. Para regularizar sua assinatura, por favor, atualize sua forma de pagamento e pague o valor em aberto.

subscription_paused =
    .subject = Sua assinatura de { $brand } está pausada
    .heading = Sua assinatura está pausada
    .body = { $variant ->
        [payment] Sua assinatura está pausada porque não temos uma forma de pagamento válida para ela. Por favor, adicione uma para que a assinatura possa ser retomada.
       *[paused] Sua assinatura está pausada. Ela não será renovada até que seja retomada.
    }

subscription_resumed =
    .subject = Sua assinatura de { $brand } foi retomada
    .heading = Sua assinatura foi retomada
    .body = Sua assinatura está ativa novamente. Que bom ter você de volta.

subscription_ended =
    .subject = Sua assinatura de { $brand } foi encerrada
    .heading = Sua assinatura foi encerrada
    .body = { $variant ->
        [unpaid] Sua assinatura foi encerrada porque não conseguimos processar seu pagamento. Você pode assinar novamente quando quiser.
        [unpaid_covered] Uma das suas assinaturas foi encerrada porque não conseguimos processar o pagamento dela. Você ainda tem outra assinatura conosco.
        [covered] Uma das suas assinaturas foi encerrada. Você ainda tem outra assinatura conosco.
       *[ended] Sua assinatura foi encerrada e não será renovada. Agradecemos por ter estado conosco. Volte quando quiser.
    }

refund_issued =
    .subject = Seu reembolso de { $brand }
    .heading = Seu reembolso está a caminho
    .body = Emitimos um reembolso de { $amount } para a forma de pagamento que você usou. Ele costuma aparecer no seu extrato em 5 a 10 dias úteis.

refund_failed =
    .subject = { $variant ->
        [cancelled] Seu reembolso de { $brand } foi cancelado
       *[failed] Seu reembolso de { $brand } não foi concluído
    }
    .heading = { $variant ->
        [cancelled] Seu reembolso foi cancelado
       *[failed] Seu reembolso não foi concluído
    }
    .body = { $variant ->
        [cancelled] Avisamos você sobre um reembolso de { $amount }, mas ele foi cancelado depois e você não o receberá. Se você não esperava por isso, entre em contato conosco.
       *[failed] Avisamos você sobre um reembolso de { $amount }, mas não foi possível creditá-lo na sua forma de pagamento. Pedimos desculpas. Por favor, entre em contato conosco para que possamos devolver o valor de outra maneira.
    }

credit_note_issued =
    .subject = Sua nota de crédito de { $brand }
    .heading = Sua nota de crédito
    .body = Emitimos para você uma nota de crédito de { $amount }.

card_expiring =
    .subject = Seu cartão expira antes da sua próxima renovação de { $brand }
    .heading = Atualize seu cartão
    .body = Seu cartão ({ $card }) expira antes da renovação da sua assinatura, em { $date }. Por favor, atualize sua forma de pagamento para que a renovação seja concluída.

payment_method_updated =
    .subject = Sua forma de pagamento em { $brand } foi alterada
    .heading = Sua forma de pagamento foi alterada
    .body = Sua forma de pagamento padrão foi atualizada. Se você não fez essa alteração, entre em contato conosco.

remark-unpaid = Você ainda tem { $amount } a pagar por esta assinatura.
remark-paused = A cobrança da sua assinatura está pausada.
remark-paused-until = A cobrança da sua assinatura está pausada até { $date }.
remark-plan-changed = Seu plano foi alterado, conforme indicado abaixo.
remark-ends = Sua assinatura termina em { $date }.
remark-ended = Sua assinatura foi encerrada e não será renovada.
remark-cancel = Se quiser cancelar sua assinatura, use o link abaixo.

greeting = Olá,
greeting-named = Olá, { $name },
sms-stop = Responda STOP para não receber mais SMS.
help = Dúvidas? Teremos prazer em ajudar.
help-link = Fale conosco
footer = Esta é uma mensagem de serviço sobre suas cobranças de { $brand }.
test-banner = Isto é um teste. Nenhum valor real foi movimentado.
test-prefix = [Teste]

action-billing = Gerenciar cobranças
action-cancel = Cancelar assinatura
action-confirm = Confirmar pagamento
action-credit-note = Baixar nota de crédito (PDF)
action-instructions = Ver instruções de pagamento
action-invoice = Ver fatura
action-pay = Pagar esta fatura
action-payment-method = Atualizar forma de pagamento
action-pdf = Baixar fatura (PDF)
action-receipt = Ver recibo
action-request-link = Enviar um link por e-mail
action-subscription = Gerenciar assinatura
action-verify = Verificar conta bancária

label-amount = Valor
label-amount-due = Valor devido
label-billed-to = Faturado para
label-credit-note = Nota de crédito
label-current-plan = Plano atual
label-date-paid = Data do pagamento
label-invoice = Fatura
label-new-plan = Novo plano
label-next-invoice = Próxima fatura
label-next-payment = Próximo pagamento
label-payment-method = Forma de pagamento
label-plan = Plano
label-presentment = Na sua moeda
label-previous-plan = Plano anterior
label-reason = Motivo
label-tax-id = Identificação fiscal
label-separator = {": "}

decline = { $reason ->
    [funds] Saldo insuficiente ou limite atingido
    [expired] O cartão expirou
    [details] É preciso conferir os dados do cartão
    [authentication] Seu banco precisa que você confirme o pagamento
    [unsupported] Este cartão não pode ser usado para este pagamento
   *[temporary] Um problema temporário no banco
}

card = Cartão
bank-account = Conta bancária
bank-transfer = Transferência bancária

interval = { $unit ->
    [day] { $count ->
        [1] por dia
       *[other] a cada { $count } dias
    }
    [week] { $count ->
        [1] por semana
       *[other] a cada { $count } semanas
    }
    [year] { $count ->
        [1] por ano
       *[other] a cada { $count } anos
    }
   *[month] { $count ->
        [1] por mês
       *[other] a cada { $count } meses
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } por unidade utilizada, com cobrança uma vez { $interval }
plan-pack = { $price } a cada { $size } unidades, com cobrança uma vez { $interval }
plan-unpriced = Cobrança uma vez { $interval }
plan-quantity = Quantidade: { $quantity }
plan-note = Os preços dos planos são indicados antes de descontos e impostos.
plan-note-tax-included = Os preços dos planos incluem impostos e são indicados antes de descontos.
plan-note-discounts = Os preços dos planos são indicados antes de descontos.

next-charge = { $certainty ->
    [estimated] { $amount } (valor estimado) em { $date }
    [unknown] { $date }
   *[exact] { $amount } em { $date }
}

line-unnamed = Compra
line-period = { $start } – { $end }
line-quantity = Quantidade: { $quantity }
more-lines = Nem todos os itens estão listados aqui. Os totais incluem todos eles.
reverse-charge = IVA – autoliquidação: o imposto é devido pelo adquirente.
total-subtotal = Subtotal
total-discount = Desconto
total-billing-credits = Créditos pré-pagos
total-shipping = Frete
total-tax = Impostos
total-tax-rate = { $name } ({ $percent }%)
total-tax-included = Inclui { $tax }
total-total = Total
total-credit-notes = Notas de crédito
total-credit = Crédito aplicado
total-previous-balance = Saldo anterior
total-carried = Transferido para a próxima fatura
total-to-balance = Adicionado ao seu saldo de crédito
total-paid = Valor pago

page-open = Continue na Stripe, que processa os pagamentos de { $brand }.
page-request-link = Para proteger sua conta, { $brand } enviará um link para o endereço que recebeu este e-mail.
page-link-sent-heading = Confira sua caixa de entrada
page-link-sent = Estamos enviando um link para o endereço que recebeu o e-mail. Ele vale por 15 minutos. Se você acabou de pedir um, use esse link.
page-paid-heading = Esta fatura já foi paga
page-paid = Agradecemos. Você não precisa fazer mais nada.
page-closed-heading = Não há nada a pagar
page-closed = Esta fatura não está mais em aberto.
page-expired-heading = Este link não funciona mais
page-expired = Use o link do nosso e-mail mais recente, acesse sua conta ou fale conosco para receber um novo.
page-unavailable-heading = Tente novamente
page-unavailable = Não conseguimos abrir esta página agora. Tente novamente em alguns minutos.
