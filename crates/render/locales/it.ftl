# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] La Sua ricevuta di { $brand }
       *[other] La Sua ricevuta di { $brand } ({ $number })
    }
    .heading = La Sua ricevuta
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] La Sua fattura di { $brand } risulta ora chiusa
       *[charged] La Sua fattura di { $brand } risulta ora pagata
    }
    .heading = { $variant ->
        [credit_note] La Sua fattura risulta ora chiusa
       *[charged] La Sua fattura risulta ora pagata
    }
    .body =
        { settled }
        Può ignorare il nostro precedente messaggio relativo a questa fattura. Di seguito trova la ricevuta.

settled = { $variant ->
    [credit] Il Suo credito ha coperto interamente questa fattura, quindi non c’è nulla da pagare.
    [credit_note] Abbiamo emesso una nota di credito per questa fattura, quindi non c’è nulla da pagare.
    [to_balance] Abbiamo aggiunto { $amount } al Suo credito. L’importo sarà detratto dalle prossime fatture.
    [carried] L’importo dovuto è troppo basso per essere riscosso singolarmente, quindi sarà aggiunto alla prossima fattura.
    [outside_stripe] Grazie. Abbiamo registrato il Suo pagamento di { $amount }, effettuato al di fuori di Stripe.
   *[charged] Grazie. Abbiamo ricevuto il Suo pagamento di { $amount }.
}

charge_receipt =
    .subject = La Sua ricevuta di { $brand }
    .heading = La Sua ricevuta
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] Completi il Suo pagamento a { $brand }
        [microdeposits] Verifichi il Suo conto bancario per { $brand }
       *[unknown] Il Suo pagamento a { $brand } è in corso
    }
    .heading = Siamo in attesa del Suo pagamento
    .body =
        { $variant ->
            [instructions] Grazie per il Suo ordine. { payment-step }
            [microdeposits] Grazie per il Suo ordine. { payment-step }
           *[unknown] Grazie per il Suo ordine. Il pagamento di { $amount } non ci è ancora pervenuto, il che è normale per il metodo che ha scelto. Possono essere necessari alcuni giorni lavorativi.
                Se ha ricevuto istruzioni o un bollettino di pagamento, La preghiamo di seguirne le indicazioni per completarlo.
        }

payment-step = { $variant ->
    [bank] La Sua banca Le chiede di confermare un pagamento di { $amount } prima di poterlo eseguire. Basta un attimo.
    [instructions] { $dated ->
        [yes] Per pagare { $amount }, La preghiamo di seguire le istruzioni al link qui sotto. Le istruzioni scadono il giorno { $date }.
       *[no] Per pagare { $amount }, La preghiamo di seguire le istruzioni al link qui sotto.
    }
    [microdeposits] Prima che possiamo riscuotere { $amount }, il Suo conto bancario deve essere verificato. Quando il piccolo accredito di prova comparirà sull’estratto conto, La preghiamo di inserirne i dati al link qui sotto.
   *[unknown] Il Suo pagamento di { $amount } richiede ancora un passaggio da parte Sua prima di poter essere eseguito.
}

checkout_failed =
    .subject = Il Suo pagamento a { $brand } non è andato a buon fine
    .heading = Il Suo pagamento non è andato a buon fine
    .body =
        Non è stato possibile completare il Suo pagamento di { $amount }, quindi l’ordine non risulta pagato.
        Per procedere, La preghiamo di ripetere l’ordine, eventualmente con un altro metodo di pagamento.

charge_failed =
    .subject = Il Suo pagamento a { $brand } non è andato a buon fine
    .heading = Il Suo pagamento non è andato a buon fine
    .body = Non è stato possibile completare il Suo pagamento di { $amount }. La preghiamo di controllare i Suoi dati o di usare un altro metodo di pagamento.

payment_failed =
    .subject = { $variant ->
        [later] Azione richiesta: la Sua fattura di { $brand } è ancora da pagare
       *[first] Il Suo pagamento a { $brand } non è andato a buon fine
    }
    .heading = { $variant ->
        [later] La Sua fattura è ancora da pagare
       *[first] Il Suo pagamento non è andato a buon fine
    }
    .body =
        { $variant ->
            [later] Non siamo ancora riusciti a riscuotere il Suo pagamento di { $amount }. La preghiamo di aggiornare il metodo di pagamento o di pagare la fattura appena possibile. In caso di difficoltà, ce lo faccia sapere e La aiuteremo.
            [void] Non è stato possibile completare il Suo primo pagamento di { $amount }. La preghiamo di controllare i dati di pagamento o di aggiungere un altro metodo di pagamento.
            [final] Non siamo riusciti a riscuotere { $amount } per la fattura finale del Suo abbonamento. La preghiamo di pagarla tramite il link qui sotto.
           *[first] Non siamo riusciti a riscuotere il Suo pagamento di { $amount }. A volte capita e di solito si risolve rapidamente: La preghiamo di verificare che il metodo di pagamento sia aggiornato.
        }
        { $dated ->
            [yes] Riproveremo il giorno { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Confermi il Suo pagamento a { $brand }
       *[unknown] Completi il Suo pagamento a { $brand }
    }
    .heading = { $variant ->
        [bank] La preghiamo di confermare il pagamento
       *[unknown] La preghiamo di completare il pagamento
    }
    .body = { payment-step }

retry_reminder =
    .subject = Ritenteremo l’addebito del Suo pagamento a { $brand } il giorno { $date }
    .heading = A breve ritenteremo l’addebito
    .body = Il giorno { $date } proveremo di nuovo ad addebitare { $amount }. Se i Suoi dati di pagamento sono cambiati, La preghiamo di aggiornarli prima di tale data.

invoice_issued =
    .subject = { $number ->
        [none] La Sua fattura di { $brand }
       *[other] La Sua fattura di { $brand } ({ $number })
    }
    .heading = La Sua fattura
    .body = { $dated ->
        [yes] La Sua fattura di { $amount } è disponibile. La preghiamo di pagarla entro il giorno { $date }.
       *[no] La Sua fattura di { $amount } è disponibile.
    }

invoice_overdue =
    .subject = La Sua fattura di { $brand } è scaduta
    .heading = La Sua fattura è scaduta
    .body =
        La Sua fattura è scaduta il giorno { $date } e resta da pagare un importo di { $amount }.
        Se ha già pagato negli ultimi giorni, La ringraziamo e La preghiamo di ignorare questo messaggio.

trial_started =
    .subject = Il Suo periodo di prova di { $brand } è iniziato
    .heading = Il Suo periodo di prova è iniziato
    .body =
        Le diamo il benvenuto in { $brand }. Il Suo periodo di prova dura fino al giorno { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] La Sua fatturazione con { $brand } riprende il giorno { $date }
       *[other] Il Suo periodo di prova di { $brand } termina il giorno { $date }
    }
    .heading = { $variant ->
        [resume] La Sua fatturazione riprende a breve
       *[other] Il Suo periodo di prova termina a breve
    }
    .body =
        { $variant ->
            [resume] La fatturazione del Suo abbonamento riprende il giorno { $date }. Può modificarlo o disdirlo prima di tale data.
           *[other] Il Suo periodo di prova termina il giorno { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] Poiché ha un metodo di pagamento registrato, in seguito l’abbonamento proseguirà con addebito su tale metodo. Se disdice prima di tale data, non pagherà nulla.
    [invoice] In seguito l’abbonamento proseguirà e Le invieremo una fattura. Se disdice prima di tale data, non pagherà nulla.
    [cancel] Non ha alcun metodo di pagamento registrato. Se non ne aggiunge uno, l’abbonamento terminerà con il periodo di prova.
    [pause] Non ha alcun metodo di pagamento registrato. Se non ne aggiunge uno, l’abbonamento sarà messo in pausa al termine del periodo di prova.
    [owe] Non ha alcun metodo di pagamento registrato. L’abbonamento proseguirà e ci sarà una fattura da pagare: La preghiamo quindi di aggiungere un metodo di pagamento o di disdire prima di tale data.
    [cancelled] È previsto che l’abbonamento termini con il periodo di prova, quindi non pagherà nulla.
    [free] In seguito l’abbonamento proseguirà e in tale data non è dovuto nulla.
   *[unknown] Per proseguire in seguito, dovrà avere un metodo di pagamento registrato. Se disdice prima di tale data, non pagherà nulla.
}

workspace_activated =
    .subject = Il Suo spazio di lavoro { $brand } è pronto
    .heading = Il Suo spazio di lavoro è pronto
    .body = Abbiamo ricevuto il Suo pagamento e il Suo spazio di lavoro { $brand } è stato configurato. Può iniziare subito a usarlo.

portal_link =
    .subject = Il Suo link per gestire l’abbonamento { $brand }
    .heading = Gestisca il Suo abbonamento
    .body =
        Ecco il link che ha richiesto. È valido per 15 minuti e apre il Suo account di fatturazione, quindi non inoltri questa email.
        Se non lo ha richiesto, non deve fare nulla.

subscription_started =
    .subject = Il Suo abbonamento a { $brand } è attivo
    .heading = Il Suo abbonamento è attivo
    .body = { $dated ->
        [yes] Grazie per aver sottoscritto un abbonamento a { $brand }. L’abbonamento si rinnoverà il giorno { $date }.
       *[no] Grazie per aver sottoscritto un abbonamento a { $brand }.
    }

renewal_reminder =
    .subject = Il Suo abbonamento a { $brand } si rinnoverà il giorno { $date }
    .heading = Il Suo abbonamento si rinnoverà a breve
    .body =
        { $certainty ->
            [estimated] Il Suo abbonamento si rinnoverà il giorno { $date }, per un importo stimato di { $amount }.
            [unknown] Il Suo abbonamento si rinnoverà il giorno { $date }.
           *[exact] Il Suo abbonamento si rinnoverà il giorno { $date }, per un importo di { $amount }.
        }
        { $variant ->
            [charge] Per mantenerlo non deve fare nulla. Può modificarlo o disdirlo prima di tale data.
            [invoice] Le invieremo una fattura da pagare. Può modificare o disdire l’abbonamento prima di tale data.
            [owe] Non ha alcun metodo di pagamento registrato. La preghiamo di aggiungerne uno prima di tale data o di disdire l’abbonamento.
           *[unknown] Può modificarlo o disdirlo prima di tale data.
        }

plan_changed =
    .subject = Il Suo piano { $brand } è cambiato
    .heading = Il Suo piano è cambiato
    .body = Il Suo abbonamento è stato aggiornato. Se non si aspettava questa modifica, La preghiamo di contattarci.

plan_change_scheduled =
    .subject = Il Suo piano { $brand } cambierà il giorno { $date }
    .heading = Il Suo cambio di piano è programmato
    .body = Il Suo piano cambierà il giorno { $date }. Fino ad allora prosegue il piano attuale. Se non si aspettava questa modifica, La preghiamo di contattarci.

cancellation_scheduled =
    .subject = Il Suo abbonamento a { $brand } terminerà il giorno { $date }
    .heading = { $variant ->
        [fixed_term] Il Suo abbonamento ha una data di fine
        [owing] Il Suo abbonamento ha una data di fine
       *[requested] La Sua disdetta è confermata
    }
    .body = { $variant ->
        [fixed_term] Il Suo abbonamento dura fino al giorno { $date } e in seguito non si rinnoverà.
        [owing] Il Suo abbonamento terminerà il giorno { $date }.
       *[requested] Il Suo abbonamento terminerà il giorno { $date }. Può continuare a usarlo fino ad allora e cambiare idea in qualsiasi momento prima di tale data.
    }

cancellation_reversed =
    .subject = Il Suo abbonamento a { $brand } proseguirà
    .heading = Il Suo abbonamento proseguirà
    .body = { $dated ->
        [yes] La cessazione del Suo abbonamento non è più prevista. Il prossimo rinnovo avverrà il giorno { $date }.
       *[no] La cessazione del Suo abbonamento non è più prevista.
    }

access_ending =
    .subject = Il Suo abbonamento a { $brand } termina il giorno { $date }
    .heading = Il Suo abbonamento termina a breve
    .body = { $variant ->
        [requested] Come concordato, il Suo abbonamento termina il giorno { $date }. Se desidera mantenerlo, può ancora farlo prima di tale data.
       *[other] Come concordato, il Suo abbonamento termina il giorno { $date }.
    }

subscription_unpaid =
    .subject = Il Suo abbonamento a { $brand } non risulta pagato
    .heading = Il Suo abbonamento non risulta pagato
    .body = Non siamo riusciti a riscuotere il Suo pagamento e non riproveremo automaticamente. Per regolarizzare l’abbonamento, La preghiamo di aggiornare il metodo di pagamento e di saldare l’importo dovuto.

subscription_paused =
    .subject = Il Suo abbonamento a { $brand } è in pausa
    .heading = Il Suo abbonamento è in pausa
    .body = { $variant ->
        [payment] Il Suo abbonamento è in pausa perché non vi è associato un metodo di pagamento valido. La preghiamo di aggiungerne uno affinché possa essere riattivato.
       *[paused] Il Suo abbonamento è in pausa. Non si rinnoverà finché non sarà riattivato.
    }

subscription_resumed =
    .subject = Il Suo abbonamento a { $brand } è stato riattivato
    .heading = Il Suo abbonamento è stato riattivato
    .body = Il Suo abbonamento è di nuovo attivo. Siamo lieti di riaverLa con noi.

subscription_ended =
    .subject = Il Suo abbonamento a { $brand } è terminato
    .heading = Il Suo abbonamento è terminato
    .body = { $variant ->
        [unpaid] Il Suo abbonamento è terminato perché non siamo riusciti a riscuotere il pagamento. Può abbonarsi di nuovo in qualsiasi momento.
        [unpaid_covered] Uno dei Suoi abbonamenti è terminato perché non siamo riusciti a riscuotere il relativo pagamento. Ha ancora un altro abbonamento con noi.
        [covered] Uno dei Suoi abbonamenti è terminato. Ha ancora un altro abbonamento con noi.
       *[ended] Il Suo abbonamento è terminato e non si rinnoverà. Grazie per averci scelto. Saremo lieti di riaverLa con noi in qualsiasi momento.
    }

refund_issued =
    .subject = Il Suo rimborso da { $brand }
    .heading = Il Suo rimborso è in arrivo
    .body = Abbiamo emesso un rimborso di { $amount } sul metodo di pagamento che ha utilizzato. Di solito compare sull’estratto conto entro 5-10 giorni lavorativi.

refund_failed =
    .subject = { $variant ->
        [cancelled] Il Suo rimborso da { $brand } è stato annullato
       *[failed] Il Suo rimborso da { $brand } non è andato a buon fine
    }
    .heading = { $variant ->
        [cancelled] Il Suo rimborso è stato annullato
       *[failed] Il Suo rimborso non è andato a buon fine
    }
    .body = { $variant ->
        [cancelled] Le avevamo comunicato un rimborso di { $amount }, ma nel frattempo è stato annullato e non lo riceverà. Se non se lo aspettava, La preghiamo di contattarci.
       *[failed] Le avevamo comunicato un rimborso di { $amount }, ma non è stato possibile accreditarlo sul Suo metodo di pagamento. Ce ne scusiamo. La preghiamo di contattarci, così potremo restituirLe la somma in un altro modo.
    }

credit_note_issued =
    .subject = La Sua nota di credito di { $brand }
    .heading = La Sua nota di credito
    .body = Abbiamo emesso a Suo favore una nota di credito di { $amount }.

card_expiring =
    .subject = La Sua carta scade prima del prossimo rinnovo di { $brand }
    .heading = La preghiamo di aggiornare la carta
    .body = La Sua carta ({ $card }) scade prima del rinnovo dell’abbonamento, previsto per il giorno { $date }. La preghiamo di aggiornare il metodo di pagamento affinché il rinnovo vada a buon fine.

payment_method_updated =
    .subject = Il Suo metodo di pagamento per { $brand } è cambiato
    .heading = Il Suo metodo di pagamento è cambiato
    .body = Il Suo metodo di pagamento predefinito è stato aggiornato. Se non ha effettuato Lei questa modifica, La preghiamo di contattarci.

remark-unpaid = Ha ancora { $amount } da pagare per questo abbonamento.
remark-paused = La fatturazione del Suo abbonamento è in pausa.
remark-paused-until = La fatturazione del Suo abbonamento è in pausa fino al giorno { $date }.
remark-plan-changed = Il Suo piano è cambiato, come indicato di seguito.
remark-ends = Il Suo abbonamento termina il giorno { $date }.
remark-ended = Il Suo abbonamento è terminato e non si rinnoverà.
remark-cancel = Se desidera disdire l’abbonamento, La preghiamo di usare il link qui sotto.

greeting = Gentile cliente,
greeting-named = Gentile { $name },
sms-stop = Risponda STOP per non ricevere altri SMS.
help = Ha domande? Saremo lieti di aiutarLa.
help-link = Ci contatti
footer = Questo è un messaggio di servizio relativo alla Sua fatturazione con { $brand }.
test-banner = Questa è una prova. Non è stato trasferito denaro reale.
test-prefix = [Prova]

action-billing = Gestisca la fatturazione
action-cancel = Disdica l’abbonamento
action-confirm = Confermi il pagamento
action-credit-note = Scarichi la nota di credito (PDF)
action-instructions = Visualizzi le istruzioni di pagamento
action-invoice = Visualizzi la fattura
action-pay = Paghi questa fattura
action-payment-method = Aggiorni il metodo di pagamento
action-pdf = Scarichi la fattura (PDF)
action-receipt = Visualizzi la ricevuta
action-request-link = Inviami un link
action-subscription = Gestisca l’abbonamento
action-verify = Verifichi il conto bancario

label-amount = Importo
label-amount-due = Importo dovuto
label-billed-to = Intestatario
label-credit-note = Nota di credito
label-current-plan = Piano attuale
label-date-paid = Data del pagamento
label-invoice = Fattura
label-new-plan = Nuovo piano
label-next-invoice = Prossima fattura
label-next-payment = Prossimo pagamento
label-payment-method = Metodo di pagamento
label-plan = Piano
label-presentment = Nella Sua valuta
label-previous-plan = Piano precedente
label-reason = Motivo
label-tax-id = Identificativo fiscale
label-separator = {": "}

decline = { $reason ->
    [funds] Fondi insufficienti o limite raggiunto
    [expired] La carta è scaduta
    [details] I dati della carta sono da verificare
    [authentication] La Sua banca Le chiede di confermare il pagamento
    [unsupported] Questa carta non può essere usata per questo pagamento
   *[temporary] Un problema temporaneo della banca
}

card = Carta
bank-account = Conto bancario
bank-transfer = Bonifico bancario

interval = { $unit ->
    [day] { $count ->
        [1] al giorno
       *[other] ogni { $count } giorni
    }
    [week] { $count ->
        [1] alla settimana
       *[other] ogni { $count } settimane
    }
    [year] { $count ->
        [1] all’anno
       *[other] ogni { $count } anni
    }
   *[month] { $count ->
        [1] al mese
       *[other] ogni { $count } mesi
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } per unità utilizzata, con fatturazione una volta { $interval }
plan-pack = { $price } ogni { $size } unità, con fatturazione una volta { $interval }
plan-unpriced = Fatturazione una volta { $interval }
plan-quantity = Quantità: { $quantity }
plan-note = I prezzi dei piani sono indicati prima dell’applicazione di sconti e imposte.
plan-note-tax-included = I prezzi dei piani includono le imposte e sono indicati prima dell’applicazione di sconti.
plan-note-discounts = I prezzi dei piani sono indicati prima dell’applicazione di sconti.

next-charge = { $certainty ->
    [estimated] { $amount } (importo stimato) il giorno { $date }
    [unknown] { $date }
   *[exact] { $amount } il giorno { $date }
}

line-unnamed = Acquisto
line-period = { $start } – { $end }
line-quantity = Quantità: { $quantity }
more-lines = Qui non sono elencate tutte le voci. I totali le comprendono tutte.
reverse-charge = Inversione contabile: l’IVA è assolta dal destinatario.
total-subtotal = Subtotale
total-discount = Sconto
total-billing-credits = Crediti prepagati
total-shipping = Spedizione
total-tax = Imposte
total-tax-rate = { $name } ({ $percent }%)
total-tax-included = Di cui { $tax }
total-total = Totale
total-credit-notes = Note di credito
total-credit = Credito utilizzato
total-previous-balance = Saldo precedente
total-carried = Riportato alla prossima fattura
total-to-balance = Aggiunto al Suo credito
total-paid = Importo pagato

page-open = Prosegua su Stripe, che gestisce i pagamenti di { $brand }.
page-request-link = Per proteggere il Suo account, { $brand } invierà un link all’indirizzo che ha ricevuto questa email.
page-link-sent-heading = Controlli la posta in arrivo
page-link-sent = Stiamo inviando un link all’indirizzo che ha ricevuto l’email. È valido per 15 minuti. Se ne ha appena richiesto uno, utilizzi quello.
page-paid-heading = Questa fattura è già stata pagata
page-paid = Grazie. Non deve fare altro.
page-closed-heading = Non c’è nulla da pagare
page-closed = Questa fattura non è più da pagare.
page-expired-heading = Questo link non è più valido
page-expired = Utilizzi il link della nostra email più recente, acceda al Suo account oppure ci contatti per riceverne uno nuovo.
page-unavailable-heading = La preghiamo di riprovare
page-unavailable = Al momento non riusciamo ad aprire questa pagina. Riprovi tra qualche minuto.
